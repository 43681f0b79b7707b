package conversations

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	claudeChannel           = "claude/channel"
	notifyMessage           = "notifications/" + claudeChannel
	notifyPermission        = notifyMessage + "/permission"
	notifyPermissionRequest = notifyMessage + "/permission_request"

	// MaxPrompts bounds Claude's unanswered permission requests.
	MaxPrompts = 1000
	// PromptLife is how long one can be answered.
	PromptLife = time.Hour
	// promptIDLength is the length of their ids, which use every small letter but l.
	promptIDLength = 5
)

type prompt struct {
	id    string
	asked time.Time
}

// prompts holds the permission requests that an owner may answer.
type prompts struct {
	mu      sync.Mutex // guards pending
	pending []prompt
}

// add remembers a request, if its id is one that a person could type.
func (p *prompts) add(id string) {
	if len(id) != promptIDLength || strings.Trim(strings.ToLower(id), "abcdefghijkmnopqrstuvwxyz") != "" {
		return
	}
	p.take(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = append(p.pending[max(0, len(p.pending)+1-MaxPrompts):], prompt{id, time.Now()})
}

// take forgets a request, and returns its id as Claude spelt it if it could still be answered.
func (p *prompts) take(typed string) (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.pending, func(waiting prompt) bool { return strings.EqualFold(waiting.id, typed) })
	if i < 0 {
		return "", false
	}
	found := p.pending[i]
	p.pending = slices.Delete(p.pending, i, i+1)
	return found.id, time.Since(found.asked) < PromptLife
}

// onNotification takes Claude's permission requests, and reports whether the message was one.
func (b *Bridge) onNotification(message *wire.Message) bool {
	if message.Method != notifyPermissionRequest {
		return false
	}
	params := message.Params
	if id := params.Text("request_id"); b.opts.Claude && id != "" {
		b.prompts.add(id)
		push(b.events, "claude_permission_request", "", struct {
			RequestID    string `json:"requestId"`
			ToolName     string `json:"toolName"`
			Description  string `json:"description"`
			InputPreview string `json:"inputPreview"`
		}{id, params.Text("tool_name"), params.Text("description"), params.Text("input_preview")})
	}
	return true
}

// relayVerdict passes on an owner's text if it is wholly "yes <id>" or "no <id>" for a pending request, and reports whether it did.
func (b *Bridge) relayVerdict(text string) bool {
	words := strings.Fields(text)
	if len(words) != 2 {
		return false
	}
	behavior, isVerdict := map[string]string{"yes": "allow", "no": "deny"}[strings.ToLower(words[0])]
	if !isVerdict {
		return false
	}
	id, pending := b.prompts.take(words[1])
	if !pending {
		return false
	}
	err := notify(b.agent, notifyPermission, struct {
		RequestID string `json:"request_id"`
		Behavior  string `json:"behavior"`
	}{id, behavior})
	if err != nil {
		b.opts.Log.Error(err, "cannot pass on an owner's answer")
	}
	return true
}

// forward pushes a routed user message to Claude.
func (b *Bridge) forward(message messageEvent) {
	if !b.opts.Claude {
		return
	}
	type meta struct {
		SessionKey string `json:"session_key"`
		Channel    string `json:"channel"`
		To         string `json:"to"`
		AccountID  string `json:"account_id"`
		ThreadID   string `json:"thread_id"`
		MessageID  string `json:"message_id"`
	}
	route := message.Conversation.Route
	err := notify(b.agent, notifyMessage, struct {
		Content string `json:"content"`
		Meta    meta   `json:"meta"`
	}{
		cmp.Or(message.Text, "[non-text message]"),
		meta{message.SessionKey, route.Channel, route.To, route.AccountID, string(route.ThreadID), message.MessageID},
	})
	if err != nil {
		b.opts.Log.Error(err, "cannot push a message; events_poll still has it")
	}
}
