package gatewayproto

import "github.com/go-json-experiment/json/jsontext"

// ApprovalKind is what an approval is for. Each kind has its own methods and events.
type ApprovalKind string

// The kinds of approval.
const (
	ExecApproval   ApprovalKind = "exec"
	PluginApproval ApprovalKind = "plugin"
)

// ApprovalKinds returns every kind.
func ApprovalKinds() []ApprovalKind { return []ApprovalKind{ExecApproval, PluginApproval} }

// ListMethod names the method that takes no params and returns the pending approvals as an array.
func (k ApprovalKind) ListMethod() string { return string(k) + ".approval.list" }

// ResolveMethod names the method that answers an approval. It takes ResolveParams.
func (k ApprovalKind) ResolveMethod() string { return string(k) + ".approval.resolve" }

// RequestedEvent names the event that announces a new approval. Its payload is an Approval.
func (k ApprovalKind) RequestedEvent() string { return string(k) + ".approval.requested" }

// ResolvedEvent names the event that announces the end of an approval. Its payload is a Resolution.
func (k ApprovalKind) ResolvedEvent() string { return string(k) + ".approval.resolved" }

// Decision answers an approval.
type Decision string

// The decisions.
const (
	AllowOnce   Decision = "allow-once"
	AllowAlways Decision = "allow-always"
	Deny        Decision = "deny"
)

// Decisions returns every decision.
func Decisions() []Decision { return []Decision{AllowOnce, AllowAlways, Deny} }

// Approval is a question that waits for a person.
type Approval struct {
	ID          string         `json:"id"`
	Request     jsontext.Value `json:"request,omitzero"`
	CreatedAtMs int64          `json:"createdAtMs,omitzero"`
	ExpiresAtMs int64          `json:"expiresAtMs,omitzero"`
}

// ResolveParams answers an Approval.
type ResolveParams struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
}

// Resolution announces the end of an Approval.
type Resolution struct {
	ID         string         `json:"id"`
	Decision   Decision       `json:"decision"`
	ResolvedBy string         `json:"resolvedBy,omitempty"`
	TS         int64          `json:"ts"`
	Request    jsontext.Value `json:"request,omitzero"`
}
