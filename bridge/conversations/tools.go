package conversations

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits of the tools' inputs.
const (
	MaxConversations = 500
	MaxMessages      = 200
	MaxPollEvents    = 200
	MaxWaitMs        = 300_000
	// maxCursor is the largest integer that every JSON parser keeps exact.
	maxCursor = 1<<53 - 1
)

// The descriptions of inputs that several tools have.
const (
	limitHelp         = "At most this many."
	sessionKeyHelp    = "A sessionKey from conversations_list or an event."
	cursorHelp        = "Only events after this cursor. Pass the last one seen."
	sessionFilterHelp = "Only the messages of this session."
)

func (b *Bridge) addTools(server *mcp.Server) {
	server.AddReceivingMiddleware(dropNullArguments)
	b.addConversationTools(server)
	b.addEventTools(server)
	b.addApprovalTools(server)
}

func (b *Bridge) addConversationTools(server *mcp.Server) {
	addTool(server, b.listConversations, toolSpec{
		name:        "conversations_list",
		description: "List the conversations that can be replied to, last updated first.",
		readOnly:    true,
		inputs: properties{
			"limit":                integerInput(limitHelp, intRange{min: 1, max: MaxConversations, byDefault: 50}),
			"search":               stringInput("Text to find in a key or name."),
			"channel":              stringInput("Only this channel, such as telegram."),
			"includeDerivedTitles": trueByDefaultInput("Add a title taken from the transcript."),
			"includeLastMessage":   trueByDefaultInput("Add the start of the last message."),
		},
	})
	addTool(server, b.getConversation, toolSpec{
		name:        "conversation_get",
		description: "Describe one conversation and its route.",
		readOnly:    true,
		inputs:      properties{"session_key": nonEmptyInput(sessionKeyHelp)},
		required:    []string{"session_key"},
	})
	addTool(server, b.readMessages, toolSpec{
		name:        "messages_read",
		description: "Read the last messages of a conversation, oldest first.",
		readOnly:    true,
		inputs: properties{
			"session_key": nonEmptyInput(sessionKeyHelp),
			"limit":       integerInput(limitHelp, intRange{min: 1, max: MaxMessages, byDefault: 20}),
		},
		required: []string{"session_key"},
	})
	addTool(server, b.fetchAttachments, toolSpec{
		name:        "attachments_fetch",
		description: "List what a message holds other than text.",
		readOnly:    true,
		inputs: properties{
			"session_key": nonEmptyInput(sessionKeyHelp),
			"message_id":  nonEmptyInput("An event's messageId, or a message's __openclaw.id."),
			"limit": integerInput("How many recent messages to search, on a Gateway that cannot look one up.",
				intRange{min: 1, max: MaxMessages, byDefault: 100}),
		},
		required: []string{"session_key", "message_id"},
	})
	addTool(server, b.sendMessage, toolSpec{
		name:        "messages_send",
		description: "Reply to a conversation along its stored route.",
		inputs: properties{
			"session_key": nonEmptyInput(sessionKeyHelp),
			"text":        nonEmptyInput("The reply."),
		},
		required: []string{"session_key", "text"},
	})
}

func (b *Bridge) addEventTools(server *mcp.Server) {
	addTool(server, b.pollEvents, toolSpec{
		name:        "events_poll",
		description: "Read the queued messages and approval events, without waiting or consuming them.",
		readOnly:    true,
		inputs: properties{
			"after_cursor": integerInput(cursorHelp, intRange{max: maxCursor}),
			"session_key":  stringInput(sessionFilterHelp),
			"limit":        integerInput(limitHelp, intRange{min: 1, max: MaxPollEvents, byDefault: 20}),
		},
	})
	addTool(server, b.waitForEvent, toolSpec{
		name:        "events_wait",
		description: "Wait for the next message or approval event.",
		readOnly:    true,
		inputs: properties{
			"after_cursor": integerInput(cursorHelp, intRange{max: maxCursor}),
			"session_key":  stringInput(sessionFilterHelp),
			"timeout_ms":   integerInput("How long to wait.", intRange{min: 1, max: MaxWaitMs, byDefault: 30_000}),
		},
	})
}

func (b *Bridge) addApprovalTools(server *mcp.Server) {
	addTool(server, b.listApprovals, toolSpec{
		name:        "permissions_list_open",
		description: "List the approvals that wait for an answer, oldest first.",
		readOnly:    true,
		inputs:      properties{},
	})
	addTool(server, b.resolveApproval, toolSpec{
		name:        "permissions_respond",
		description: "Allow or deny an open approval.",
		inputs: properties{
			"kind":     {Type: "string", Enum: []any{"exec", "plugin"}},
			"id":       nonEmptyInput("An id from permissions_list_open."),
			"decision": {Type: "string", Enum: []any{"allow-once", "allow-always", "deny"}},
		},
		required: []string{"kind", "id", "decision"},
	})
}
