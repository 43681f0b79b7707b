package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// findInterval is how often a controller that is not there is looked for.
const findInterval = 200 * time.Millisecond

// Finder returns a client of the running controller, or an error if there is none.
type Finder func(context.Context) (*Client, error)

// Follow passes each the status after every change, from whichever controller runs, until each returns false or ctx ends.
// A controller first takes in its files as they are. While none answers, absent is told why, again and again, until it returns false.
func Follow(ctx context.Context, find Finder, each func(status.Report) bool, absent func(error) bool) {
	for {
		client, err := find(ctx)
		if err == nil {
			err = client.Sync(ctx)
		}
		if err == nil {
			err = client.followUntil(ctx, each)
		}
		if err == nil || ctx.Err() != nil || !absent(err) {
			return
		}
		select {
		case <-time.After(findInterval):
		case <-ctx.Done():
			return
		}
	}
}

// followUntil is FollowStatus, for which it is an error if the controller stops before each has returned false.
func (c *Client) followUntil(ctx context.Context, each func(status.Report) bool) error {
	more := true
	err := c.FollowStatus(ctx, func(report status.Report) bool {
		more = each(report)
		return more
	})
	if err == nil && more {
		return errors.New("the controller has stopped")
	}
	return err
}

// AwaitRestart waits, after Restart, until a server's new connection serves or has failed.
func (c *Client) AwaitRestart(ctx context.Context, name string) (server *status.Server, err error) {
	err = c.followUntil(ctx, func(report status.Report) bool {
		if server = report.Find(name); server == nil {
			return false
		}
		reason := server.Conditions.Find(conditions.UpToDate).Reason
		return reason == conditions.Starting || reason == conditions.RollingOut
	})
	if err == nil && server == nil {
		err = fmt.Errorf("server %q was removed meanwhile", name)
	}
	return server, err
}

// Awaited is how a wait ended.
type Awaited struct {
	// Report is the last status seen.
	Report status.Report
	// Unmet is empty if the wait succeeded.
	Unmet []status.Unmet
}

// AwaitReady waits until a server, or for "" every enabled one, is Ready and UpToDate for the files as they
// are now, or until ctx ends. It also waits for a controller to run, and fails if none was answering at the end.
func AwaitReady(ctx context.Context, find Finder, name string) (last Awaited, err error) {
	err = errors.New("the controller has not answered")
	Follow(ctx, find, func(report status.Report) bool {
		last, err = Awaited{report, report.Unmet(name)}, nil
		// While a file has a fault, what it will say of the server is not known.
		if name != "" && len(report.Problems) == 0 {
			err = checkEnabled(report, name)
		}
		return err == nil && len(last.Unmet) > 0
	}, func(why error) bool {
		err = why
		return true
	})
	return last, err
}

func checkEnabled(report status.Report, name string) error {
	switch server := report.Find(name); {
	case server == nil:
		return &spec.UnknownServerError{Name: name, Known: report.Names()}
	case !server.Enabled:
		return fmt.Errorf("server %q is disabled; enable it with %s --enable", name, spec.Command("configure", name))
	}
	return nil
}
