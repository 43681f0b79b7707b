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

// Challenge is the first thing that a Gateway sends.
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

// Hello accepts a connection. OpenClaw's clients need every field of it.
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

// Features lists what a Gateway offers. OpenClaw's leaves some methods out.
type Features struct {
	Methods []string `json:"methods"`
	Events  []string `json:"events"`
}

// Grant is what a connection may do.
type Grant struct {
	Role   string   `json:"role"`
	Scopes []string `json:"scopes"`
}

// Limits is what a Gateway demands of a connection.
type Limits struct {
	MaxPayload       int64 `json:"maxPayload"`
	MaxBufferedBytes int64 `json:"maxBufferedBytes"`
	TickIntervalMs   int64 `json:"tickIntervalMs"`
}
