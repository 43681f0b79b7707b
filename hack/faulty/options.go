package faulty

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Era says which revisions of MCP a server speaks.
type Era string

// The eras. The zero value means Legacy.
const (
	Legacy Era = "legacy" // up to 2025-11-25
	Modern Era = "modern" // 2026-07-28
	Both   Era = "both"
)

// Options script a server. The zero value is a well-behaved legacy server with every built-in tool.
// Each field has a flag of Main, whose help text describes it.
type Options struct {
	Era          Era    // --era
	Version      string // --protocol-version
	Tag          string // --tag
	Instructions string // --instructions
	Resources    bool   // --resources
	Prompts      bool   // --prompts
	Tasks        bool   // --tasks
	Apps         bool   // --apps

	Only       []string // --only
	Fillers    int      // --tools
	ExtraTools []string // --tool
	PageSize   int      // --page-size

	Hang           []string      // --hang
	HangPage       int           // --hang-page
	EndlessCursors bool          // --endless-cursors
	RepeatCursor   bool          // --repeat-cursor
	IgnoreUnknown  bool          // --ignore-unknown
	FreezeAfter    time.Duration // --freeze-after
	Busy           bool          // --busy
	Drop           string        // --drop

	Journal string // --journal
	Trace   string // --trace

	LegacySSE  bool   // --legacy-sse
	SSEReplies bool   // --sse-replies
	Sessions   bool   // --sessions
	NoStream   bool   // --no-stream
	Token      string // --token
}

func (o *Options) register(f *flag.FlagSet) {
	f.Func("era", "legacy (the default), modern or both", func(era string) error {
		if o.Era = Era(era); !slices.Contains([]Era{Legacy, Modern, Both}, o.Era) {
			return fmt.Errorf("want %s, %s or %s", Legacy, Modern, Both)
		}
		return nil
	})
	f.StringVar(&o.Version, "protocol-version", "", "answer initialize with this `revision`, whatever was asked")
	f.StringVar(&o.Tag, "tag", "", "`text` that whoami, resources and prompts report")
	f.StringVar(&o.Instructions, "instructions", "", "the server's instructions")
	f.BoolVar(&o.Resources, "resources", false, "offer resources, a template, subscriptions and completion")
	f.BoolVar(&o.Prompts, "prompts", false, "offer a prompt and completion")
	f.BoolVar(&o.Tasks, "tasks", false, "offer tasks, and a tool named task that requires one")
	f.BoolVar(&o.Apps, "apps", false, "offer resources, an MCP App, and the tools show, refresh and think")

	f.Func("only", "offer only these built-in `tools`, separated by commas", appendList(&o.Only))
	f.IntVar(&o.Fillers, "tools", 0, "also list this many tools named filler_N")
	f.Func("tool", "also list this `JSON` tool definition, valid or not; repeatable", func(definition string) error {
		o.ExtraTools = append(o.ExtraTools, definition)
		return nil
	})
	f.IntVar(&o.PageSize, "page-size", 0, "tools on each page of the list")

	f.Func("hang", "never answer these `methods`, separated by commas", appendList(&o.Hang))
	f.IntVar(&o.HangPage, "hang-page", 0, "never answer for this page of tools, counted from 1")
	f.BoolVar(&o.EndlessCursors, "endless-cursors", false, "follow the last page of tools with empty pages, for ever")
	f.BoolVar(&o.RepeatCursor, "repeat-cursor", false, "make the last page of tools point to itself")
	f.BoolVar(&o.IgnoreUnknown, "ignore-unknown", false, "never answer an unknown method")
	f.DurationVar(&o.FreezeAfter, "freeze-after", 0, "stop answering this long after the start")
	f.BoolVar(&o.Busy, "busy", false, "handle one message at a time, so that a sleep delays pings and cancellations")
	f.StringVar(&o.Drop, "drop", "", "run calls of this `tool`, then drop the connection in place of the reply")

	f.StringVar(&o.Journal, "journal", "", "append the id argument of each call to this `file`, and \"cancelled ID\" if it is cancelled")
	f.StringVar(&o.Trace, "trace", "", "append each message received to this `file`")

	f.BoolVar(&o.LegacySSE, "legacy-sse", false, "HTTP: speak the HTTP+SSE transport, and refuse streamable HTTP")
	f.BoolVar(&o.SSEReplies, "sse-replies", false, "HTTP: reply with an event stream even where JSON would do")
	f.BoolVar(&o.Sessions, "sessions", false, "HTTP: issue and require session ids")
	f.BoolVar(&o.NoStream, "no-stream", false, "HTTP: refuse the standalone GET stream")
	f.StringVar(&o.Token, "token", "", "HTTP: require this bearer token")
}

func appendList(list *[]string) func(string) error {
	return func(items string) error {
		*list = append(*list, strings.Split(items, ",")...)
		return nil
	}
}
