package policy

import (
	"slices"
	"strings"
)

// DefaultHTTPDeny returns the tools that no TCP route offers unless gateway.tools.allow lifts them.
func DefaultHTTPDeny() []string {
	return strings.Fields(`exec spawn shell fs_write fs_delete fs_move apply_patch
		sessions_spawn sessions_send cron gateway nodes whatsapp_login`)
}

const (
	// ownerOnly stays closed to all but the owner when gateway.tools.allow lifts it by its bare name.
	ownerOnly = "cron gateway nodes"
	// subagentDeny is closed to every subagent, and leafDeny to one that may spawn no other.
	subagentDeny = "gateway agents_list session_status cron sessions_send"
	leafDeny     = "subagents sessions_list sessions_history sessions_spawn"

	goalTools = "get_goal create_goal update_goal update_plan skill_workshop"
	makeMedia = "image image_generate music_generate video_generate"
)

// profile returns the entries that a profile allows. An unknown profile allows nothing.
func profile(name string) []string {
	var entries string
	switch name {
	case "full":
		entries = "*"
	case "minimal":
		entries = "session_status"
	case "messaging":
		entries = "message sessions_list sessions_history sessions_send session_status bundle-mcp"
	case "coding":
		entries = "group:fs group:runtime group:web group:memory group:sessions cron bundle-mcp " + goalTools + " " + makeMedia
	}
	return strings.Fields(entries)
}

// members returns the built-in tools that a group or an alias stands for.
func members(entry string) []string {
	var names string
	switch entry {
	case "bash":
		names = "exec"
	case "automations":
		names = "cron"
	case "group:fs":
		names = "read write edit apply_patch"
	case "group:runtime":
		names = "exec process code_execution"
	case "group:web":
		names = "web_search web_fetch x_search"
	case "group:memory":
		names = "memory_search memory_get"
	case "group:sessions":
		names = "sessions_list sessions_history sessions_send sessions_spawn sessions_yield subagents session_status"
	case "group:ui":
		names = "browser canvas"
	case "group:messaging":
		names = "message"
	case "group:nodes":
		names = "nodes"
	case "group:automation":
		names = "heartbeat_respond cron gateway"
	case "group:agents":
		names = "agents_list " + goalTools
	case "group:media":
		names = "tts " + makeMedia
	}
	return strings.Fields(names)
}

// inOpenClawGroup reports whether group:openclaw holds a built-in tool.
func inOpenClawGroup(name string) bool {
	return !slices.Contains([]string{"read", "write", "edit", "apply_patch", "exec", "process", "canvas"}, name)
}
