package upstream

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// statusSteps is how many reports of a task's status add up to one unit of progress.
// The step is small so that the server's own figures, if it sends any, stay ahead and pass unchanged.
const statusSteps = 1000

// reportStatus queues the state of the task as progress, if the agent has asked for progress.
func (t *serverTask) reportStatus(state wire.Object) {
	token := t.exchange.progressToken
	if token == nil {
		return
	}
	params := wire.Object{}.
		With(wire.MetaProgressToken, token).
		With("message", wire.Quote(cmp.Or(state.Text("statusMessage"), state.Text("status"))))
	t.exchange.queueNotification(&wire.Message{Method: "notifications/progress", Params: params})
}

// taskPeer makes the messages of a task look like those of a plain call.
type taskPeer struct {
	Peer

	// mu guards last, which holds the figures of the latest progress notification.
	mu   sync.Mutex
	last struct{ progress, total float64 }
}

// Notify passes on a notification without the name of the task.
func (p *taskPeer) Notify(m *wire.Message) {
	m.Params = withoutRelatedTask(m.Params)
	if m.Method == "notifications/progress" {
		m.Params = p.advance(m.Params)
	}
	p.Peer.Notify(m)
}

// Ask passes on a request without the name of the task.
func (p *taskPeer) Ask(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	return p.Peer.Ask(ctx, method, withoutRelatedTask(params))
}

// advance returns the params of a progress notification with a figure above the last one, as MCP requires.
// A report of the task's status has no figures of its own.
func (p *taskPeer) advance(params wire.Object) wire.Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	if total, err := strconv.ParseFloat(string(params.Get("total")), 64); err == nil {
		p.last.total = total
	} else if p.last.total > 0 {
		params = params.With("total", wire.Encode(p.last.total))
	}
	progress, err := strconv.ParseFloat(string(params.Get("progress")), 64)
	if err == nil && progress > p.last.progress {
		p.last.progress = progress
		return params
	}
	whole, fraction := math.Modf(p.last.progress)
	p.last.progress = whole + (math.Round(fraction*statusSteps)+1)/statusSteps
	return params.With("progress", wire.Encode(p.last.progress))
}

// withoutRelatedTask removes from params or a result the mention of a task, which the agent does not know.
func withoutRelatedTask(fields wire.Object) wire.Object {
	meta := fields.Object("_meta")
	switch {
	case !meta.Has(metaRelatedTask):
		return fields
	case len(meta) == 1:
		return fields.Without("_meta")
	default:
		return fields.With("_meta", meta.Without(metaRelatedTask).JSON())
	}
}
