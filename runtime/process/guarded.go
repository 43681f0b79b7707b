package process

import (
	"fmt"
	"os/exec"
)

// RunGuarded runs a short command that leads its own process group, and needs no Supervisor. If this
// process dies meanwhile, a watchdog ends the group. What the command leaves running at its exit is let be.
func RunGuarded(cmd *exec.Cmd) error {
	guard := watchdog{groups: map[int]struct{}{}}
	if err := guard.ensure(); err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	defer guard.close()
	if err := cmd.Start(); err != nil {
		return err
	}
	guard.add(cmd.Process.Pid)
	defer guard.remove(cmd.Process.Pid)
	return cmd.Wait()
}
