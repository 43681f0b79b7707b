package gatewayproto

// The scopes that the methods need.
const (
	ScopeRead      = "operator.read"
	ScopeWrite     = "operator.write"
	ScopeApprovals = "operator.approvals"
	ScopeAdmin     = "operator.admin"
)

// RoleOperator is the role of every client that reads and answers conversations.
const RoleOperator = "operator"

// Challenge is the payload of the first event that a Gateway sends.
type Challenge struct {
	Nonce string `json:"nonce"`
	TS    int64  `json:"ts"`
}

// ConnectParams answers a Challenge.
type ConnectParams struct {
	MinProtocol int          `json:"minProtocol"`
	MaxProtocol int          `json:"maxProtocol"`
	Client      ClientInfo   `json:"client"`
	Role        string       `json:"role,omitempty"`
	Scopes      []string     `json:"scopes,omitempty"`
	Caps        []string     `json:"caps,omitempty"`
	Auth        Credentials  `json:"auth,omitzero"`
	Device      *DeviceProof `json:"device,omitzero"`
}

// ClientInfo describes the program that connects.
type ClientInfo struct {
	ID           string `json:"id"`
	Mode         string `json:"mode"`
	Version      string `json:"version"`
	Platform     string `json:"platform"`
	DisplayName  string `json:"displayName,omitempty"`
	DeviceFamily string `json:"deviceFamily,omitempty"`
}

// Credentials holds the shared secret.
type Credentials struct {
	Token    string `json:"token,omitempty"`
	Password string `json:"password,omitempty"`
	// DeviceToken is what OpenClaw's clients may send in place of Token.
	DeviceToken string `json:"deviceToken,omitempty"`
}

// Hello is the Gateway's answer to a successful handshake. OpenClaw's clients need every field of it.
type Hello struct {
	Type     string     `json:"type"`
	Protocol int        `json:"protocol"`
	Server   ServerInfo `json:"server"`
	Features Features   `json:"features"`
	Snapshot struct{}   `json:"snapshot"`
	Auth     Grant      `json:"auth"`
	Policy   Limits     `json:"policy"`
}

// ServerInfo describes the Gateway.
type ServerInfo struct {
	Version string `json:"version"`
	ConnID  string `json:"connId"`
}

// Features lists what a Gateway offers. OpenClaw's Gateway does not list all of its methods.
type Features struct {
	Methods []string `json:"methods"`
	Events  []string `json:"events"`
}

// Grant holds the role and scopes that a connection was given.
type Grant struct {
	Role   string   `json:"role"`
	Scopes []string `json:"scopes"`
}

// Limits holds the size limits and the tick interval that a Gateway sets for a connection.
type Limits struct {
	MaxPayload       int64 `json:"maxPayload"`
	MaxBufferedBytes int64 `json:"maxBufferedBytes"`
	TickIntervalMs   int64 `json:"tickIntervalMs"`
}
