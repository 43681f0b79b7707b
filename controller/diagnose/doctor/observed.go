package doctor

import (
	"fmt"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// reportedConditions lists a server's conditions with causes before their effects.
var reportedConditions = []conditions.Type{
	conditions.Accepted,
	conditions.Authorized,
	conditions.UpToDate,
	conditions.Ready,
}

// checkConditions reports the first condition that is false, unless an earlier error already gives the cause.
func (c *serverChecker) checkConditions() {
	if c.live == nil || c.hasError() {
		return
	}
	for _, conditionType := range reportedConditions {
		condition := c.live.Conditions.Find(conditionType)
		if condition == nil || c.controllerReports(conditionType) {
			continue
		}
		switch condition.Reason {
		case conditions.Starting, conditions.RollingOut:
			c.add(Info, "the server is still starting; look again with openclaw mcp status")
		case conditions.LoginRequired:
			c.add(Warning, c.loginAdvice())
		default:
			fault := fmt.Sprintf("%s=False (%s): %s", conditionType, condition.Reason, condition.Message)
			c.add(Error, fault+"\nonce that is mended, run openclaw mcp reload; "+
				"for its output, run "+spec.Command("logs", c.server.Name))
		}
		return
	}
}

func (c *serverChecker) checkProbe() {
	probe, probed := c.Probes[c.server.Name]
	if !probed {
		return
	}
	if probe.Failure != "" {
		c.add(Error, "the probe failed: "+probe.Failure)
		return
	}
	c.add(Info, fmt.Sprintf("the probe connected; tools offered: %d", probe.Tools))
	for _, notice := range probe.Notices {
		c.add(Warning, notice)
	}
}
