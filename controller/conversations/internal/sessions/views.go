package sessions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxDescriptorBytes bounds what a transcript keeps of an MCP App's view.
const MaxDescriptorBytes = 8 << 10

// The kinds of session, as sessions_list names them.
const (
	kindMain  = "main"
	kindGroup = "group"
	kindOther = "other"
)

// AppendDescriptor adds the descriptor of a view to the caller's session, under the id of the call that made it.
func (s *Service) AppendDescriptor(
	ctx context.Context, caller policy.Caller, callID string, descriptor jsontext.Value,
) error {
	switch {
	case callID == "" || len(callID) > MaxID:
		return fmt.Errorf("a call id must have 1 to %d bytes", MaxID)
	case len(descriptor) > MaxDescriptorBytes:
		return fmt.Errorf("a view's descriptor has %d bytes, and may have at most %d",
			len(descriptor), MaxDescriptorBytes)
	case !descriptor.IsValid():
		return errors.New("a view's descriptor must be JSON")
	}
	rules := s.policy.Load()
	caller, err := rules.Resolve(caller)
	if err != nil {
		return err
	}
	address := transcripts.Address{
		Key:   caller.SessionKey,
		Agent: caller.Agent,
		Kind:  sessionKind(rules, caller),
	}
	content := body{Content: []block{{Type: "mcp_app", Descriptor: descriptor}}}
	return s.record(ctx, address, roleTool, callID, content)
}

// sessionKind classifies the session of a resolved caller.
func sessionKind(rules *policy.Policy, caller policy.Caller) string {
	// A caller that names no session resolves to its agent's main session.
	main, _ := rules.Resolve(policy.Caller{Agent: caller.Agent})
	switch {
	case caller.SessionKey == main.SessionKey:
		return kindMain
	case strings.Contains(caller.SessionKey, ":group:"), strings.Contains(caller.SessionKey, ":channel:"):
		return kindGroup
	}
	return kindOther
}

// Descriptor returns what AppendDescriptor added, or an error that matches transcripts.ErrNotFound.
func (s *Service) Descriptor(ctx context.Context, caller policy.Caller, callID string) (jsontext.Value, error) {
	caller, err := s.policy.Load().Resolve(caller)
	if err != nil {
		return nil, err
	}
	message, err := s.store.Message(ctx, caller.SessionKey, roleTool, callID)
	if err != nil {
		return nil, err
	}
	stored, err := gatewayproto.Decode[body](message.Body)
	if err != nil || len(stored.Content) == 0 {
		return nil, errors.Join(transcripts.ErrNotFound, err)
	}
	return stored.Content[0].Descriptor, nil
}
