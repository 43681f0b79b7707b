package policy_test

import (
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func TestASubagentLosesTheSessionToolsAtTheDefaultDepth(t *testing.T) {
	p := policy.Compile(spec.Policy{})
	for depth, want := range map[int]bool{policy.DefaultMaxSpawnDepth - 1: true, policy.DefaultMaxSpawnDepth: false} {
		who, err := p.Resolve(policy.Caller{SessionKey: "agent:main" + strings.Repeat(":subagent:x", depth)})
		if got := p.For(who).Check(policy.Tool{Name: "sessions_list", OwnName: "sessions_list", Builtin: true}); err != nil || got.Allowed != want {
			t.Errorf("depth %d: got %+v, %v", depth, got, err)
		}
	}
}
