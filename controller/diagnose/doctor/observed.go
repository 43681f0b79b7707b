package doctor

import (
	"fmt"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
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

// checkInstances reports the callers whose own instances fail, which leaves the server's conditions true.
func (c *serverChecker) checkInstances() {
	if !c.controllerReports(conditions.Ready) || c.hasError() {
		return
	}
	failing := slices.DeleteFunc(slices.Clone(c.live.Instances), func(instance status.Instance) bool {
		return instance.State != status.InstanceFailing
	})
	if len(failing) > 0 {
		const format = "%d of its %d instances are failing; openclaw mcp status shows whose. The first says: %s"
		c.add(Warning, fmt.Sprintf(format, len(failing), len(c.live.Instances), failing[0].Message))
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
