package conversations

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// The experimental capabilities and the notifications of Claude's channel extension.
const (
	claudeChannel           = "claude/channel"
	claudeChannelPermission = "claude/channel/permission"

	notifyMessage           = "notifications/claude/channel"
	notifyPermission        = "notifications/claude/channel/permission"
	notifyPermissionRequest = "notifications/claude/channel/permission_request"
)

const (
	// MaxPrompts bounds Claude's unanswered permission requests. The oldest are dropped first.
	MaxPrompts = 1000
	// PromptLife is how long a permission request can be answered.
	PromptLife = time.Hour

	// The id of a permission request has five letters, none of which is an l.
	promptIDLength  = 5
	promptIDLetters = "abcdefghijkmnopqrstuvwxyz"
)

// prompt is one of Claude's permission requests.
type prompt struct {
	id      string
	askedAt time.Time
}

// prompts holds the permission requests that an owner may answer.
type prompts struct {
	mu      sync.Mutex // guards pending
	pending []prompt
}

// add remembers a request, if its id is one that a person could type. It replaces an earlier request with that id.
func (p *prompts) add(id string) {
	if len(id) != promptIDLength || !consistsOf(id, promptIDLetters) {
		return
	}
	p.take(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = bounded.Append(p.pending, prompt{id: id, askedAt: time.Now()}, MaxPrompts)
}

// take removes the request whose id a person typed, in any case.
// It returns the id as Claude spelled it, and whether the request can still be answered.
func (p *prompts) take(typedID string) (id string, answerable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.pending, func(pending prompt) bool { return strings.EqualFold(pending.id, typedID) })
	if i < 0 {
		return "", false
	}
	found := p.pending[i]
	p.pending = slices.Delete(p.pending, i, i+1)
	return found.id, time.Since(found.askedAt) < PromptLife
}

// consistsOf reports whether text, in lower case, has only characters from allowed.
func consistsOf(text, allowed string) bool {
	return strings.Trim(strings.ToLower(text), allowed) == ""
}

// permissionRequestEvent is a permission request as the agent reads it from the queue.
type permissionRequestEvent struct {
	RequestID    string `json:"requestId"`
	ToolName     string `json:"toolName"`
	Description  string `json:"description"`
	InputPreview string `json:"inputPreview"`
}

// onNotification handles a permission request from Claude, and reports whether the message was one.
func (b *Bridge) onNotification(message *wire.Message) bool {
	if message.Method != notifyPermissionRequest {
		return false
	}
	id := message.Params.Text("request_id")
	if b.opts.Claude && id != "" {
		b.prompts.add(id)
		push(b.events, "claude_permission_request", "", permissionRequestEvent{
			RequestID:    id,
			ToolName:     message.Params.Text("tool_name"),
			Description:  message.Params.Text("description"),
			InputPreview: message.Params.Text("input_preview"),
		})
	}
	return true
}

// permissionAnswer is the params of notifyPermission.
type permissionAnswer struct {
	RequestID string `json:"request_id"`
	// Behavior is "allow" or "deny".
	Behavior string `json:"behavior"`
}

// parsePermissionAnswer accepts a text that is "yes <id>" or "no <id>", and nothing more.
func parsePermissionAnswer(text string) (permissionAnswer, bool) {
	words := strings.Fields(text)
	if len(words) != 2 {
		return permissionAnswer{}, false
	}
	switch strings.ToLower(words[0]) {
	case "yes":
		return permissionAnswer{RequestID: words[1], Behavior: "allow"}, true
	case "no":
		return permissionAnswer{RequestID: words[1], Behavior: "deny"}, true
	}
	return permissionAnswer{}, false
}

// relayPermissionAnswer passes an owner's text on to Claude if it answers a pending request,
// and reports whether it does.
func (b *Bridge) relayPermissionAnswer(text string) bool {
	answer, ok := parsePermissionAnswer(text)
	if !ok {
		return false
	}
	id, answerable := b.prompts.take(answer.RequestID)
	if !answerable {
		return false
	}
	answer.RequestID = id
	if err := notify(b.agent, notifyPermission, answer); err != nil {
		b.opts.Log.Error(err, "cannot pass on an owner's answer")
	}
	return true
}

// channelMessage is the params of notifyMessage.
type channelMessage struct {
	Content string      `json:"content"`
	Meta    channelMeta `json:"meta"`
}

type channelMeta struct {
	SessionKey string `json:"session_key"`
	Channel    string `json:"channel"`
	To         string `json:"to"`
	AccountID  string `json:"account_id"`
	ThreadID   string `json:"thread_id"`
	MessageID  string `json:"message_id"`
}

// forwardToClaude sends Claude a user's message, which must have a Conversation.
func (b *Bridge) forwardToClaude(message messageEvent) {
	if !b.opts.Claude {
		return
	}
	route := message.Conversation.Route
	params := channelMessage{
		Content: cmp.Or(message.Text, "[non-text message]"),
		Meta: channelMeta{
			SessionKey: message.SessionKey,
			Channel:    route.Channel,
			To:         route.To,
			AccountID:  route.AccountID,
			ThreadID:   string(route.ThreadID),
			MessageID:  message.MessageID,
		},
	}
	if err := notify(b.agent, notifyMessage, params); err != nil {
		b.opts.Log.Error(err, "cannot push a message; events_poll still has it")
	}
}
