package policy

import "slices"

// DefaultHTTPDeny returns the tools that no TCP route offers unless gateway.tools.allow lists them.
func DefaultHTTPDeny() []string {
	return []string{
		"exec", "spawn", "shell", "fs_write", "fs_delete", "fs_move", "apply_patch",
		"sessions_spawn", "sessions_send", "cron", "gateway", "nodes", "whatsapp_login",
	}
}

var (
	// ownerOnlyTools stay closed to all but the owner when gateway.tools.allow lists them by their bare name.
	ownerOnlyTools = []string{"cron", "gateway", "nodes"}
	// subagentDeny lists the tools that are closed to every subagent.
	subagentDeny = []string{"gateway", "agents_list", "session_status", "cron", "sessions_send"}
	// leafDeny lists the tools that are closed to a subagent which may spawn no other.
	leafDeny = []string{"subagents", "sessions_list", "sessions_history", "sessions_spawn"}

	goalTools  = []string{"get_goal", "create_goal", "update_goal", "update_plan", "skill_workshop"}
	mediaTools = []string{"image", "image_generate", "music_generate", "video_generate"}
	// outsideOpenClawGroup lists the built-in tools that group:openclaw leaves out.
	outsideOpenClawGroup = []string{"read", "write", "edit", "apply_patch", "exec", "process", "canvas"}
)

// profileEntries returns the allow list that a profile stands for. An unknown profile allows nothing.
func profileEntries(name string) []string {
	switch name {
	case "full":
		return []string{"*"}
	case "minimal":
		return []string{"session_status"}
	case "messaging":
		return []string{"message", "sessions_list", "sessions_history", "sessions_send", "session_status", "bundle-mcp"}
	case "coding":
		core := []string{
			"group:fs", "group:runtime", "group:web", "group:memory", "group:sessions", "cron", "bundle-mcp",
		}
		return slices.Concat(core, goalTools, mediaTools)
	}
	return nil
}

// membersOf returns the built-in tools that an alias or a tool group stands for. Any other entry has none.
func membersOf(entry string) []string {
	switch entry {
	case "bash":
		return []string{"exec"}
	case "automations":
		return []string{"cron"}
	case "group:fs":
		return []string{"read", "write", "edit", "apply_patch"}
	case "group:runtime":
		return []string{"exec", "process", "code_execution"}
	case "group:web":
		return []string{"web_search", "web_fetch", "x_search"}
	case "group:memory":
		return []string{"memory_search", "memory_get"}
	case "group:sessions":
		return []string{
			"sessions_list", "sessions_history", "sessions_send", "sessions_spawn", "sessions_yield",
			"subagents", "session_status",
		}
	case "group:ui":
		return []string{"browser", "canvas"}
	case "group:messaging":
		return []string{"message"}
	case "group:nodes":
		return []string{"nodes"}
	case "group:automation":
		return []string{"heartbeat_respond", "cron", "gateway"}
	case "group:agents":
		return append([]string{"agents_list"}, goalTools...)
	case "group:media":
		return append([]string{"tts"}, mediaTools...)
	}
	return nil
}

// inOpenClawGroup reports whether group:openclaw holds a built-in tool.
func inOpenClawGroup(name string) bool { return !slices.Contains(outsideOpenClawGroup, name) }
