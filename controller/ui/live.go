package ui

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/approvals"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// A page hears of a change of status after updateGap, which gathers a burst, and of calls and approvals within updateTick.
	updateGap  = 100 * time.Millisecond
	updateTick = time.Second
	// stallTime drops a page that has stopped reading.
	stallTime = 30 * time.Second
)

// update is one line of the state. The first holds every server, and each later one those that differ.
type update struct {
	// Now is in Unix milliseconds. Ages are reckoned from it, whatever the browser's clock says.
	Now        int64  `json:"now"`
	Path       string `json:"path"`
	ConfigHash string `json:"configHash"`
	// ReadOnly says that no source can be written.
	ReadOnly   bool        `json:"readOnly"`
	Apps       bool        `json:"apps"`
	Viewer     viewer      `json:"viewer"`
	Conditions []condition `json:"conditions"`
	Approvals  []approval  `json:"approvals"`
	// Order names every server. It is absent while that stays the same.
	Order   []string         `json:"order,omitzero"`
	Servers []jsontext.Value `json:"servers"`
}

type viewer struct {
	Principal string `json:"principal"`
	SignedIn  bool   `json:"signedIn"`
	MayRun    bool   `json:"mayRun"`
	MayEdit   bool   `json:"mayEdit"`
}

type approval struct {
	ID string `json:"id"`
	approvals.Request
	ExpiresAt int64 `json:"expiresAt"`
}

// shown is what a page has been sent.
type shown struct {
	order []string
	rows  map[string]jsontext.Value
}

// state serves one update or, with follow=true, one for each change for as long as the sender stays admitted.
func (u *UI) state(w http.ResponseWriter, r request) *httperr.Error {
	follow := r.URL.Query().Get("follow") == "true"
	if follow {
		streaming(w)
	}
	connection := http.NewResponseController(w)
	defer connection.SetWriteDeadline(time.Time{}) //nolint:errcheck // It fails only on a connection that is gone.
	for page := new(shown); ; {
		changed := u.Controller.Servers.Changed()
		_ = connection.SetWriteDeadline(time.Now().Add(stallTime)) // The write fails too.
		if emit(w, u.update(r, page)) != nil || !follow || !r.await(changed) {
			return nil
		}
	}
}

// await waits for a change or for updateTick, and reports whether the sender is still there and admitted.
func (r request) await(changed <-chan struct{}) bool {
	select {
	case <-changed:
		time.Sleep(updateGap)
	case <-time.After(updateTick):
	case <-r.Context().Done():
	case <-r.identity.Revoked:
	case <-r.signedOut:
	}
	return r.Context().Err() == nil && !closed(r.identity.Revoked) && !closed(r.signedOut)
}

// update returns what brings a page up to date, and notes it as sent.
func (u *UI) update(r request, page *shown) update {
	report, cfg, writable, scopes := u.Controller.Report(), u.Controller.Servers.Config(), writability{}, r.identity.Scopes
	next := update{
		Now: time.Now().UnixMilli(), Path: report.Path, ConfigHash: report.ConfigHash, ReadOnly: !writable.of(report.Path),
		Apps: cfg.Apps.Enabled, Conditions: conditionsOf(report.Conditions),
		Viewer: viewer{Principal: r.identity.Principal, SignedIn: r.signedOut != nil, MayRun: scopes.Has(auth.Write), MayEdit: scopes.Has(auth.Admin)},
	}
	rows := make(map[string]jsontext.Value, len(report.Servers))
	for _, server := range report.Servers {
		described := newRow(server, cfg.Servers[server.Name], writable)
		described.Plot = u.Traffic.plot(server.Name)
		next.ReadOnly = next.ReadOnly && described.Fixed != ""
		if rows[server.Name] = wire.Encode(described); !bytes.Equal(rows[server.Name], page.rows[server.Name]) {
			next.Servers = append(next.Servers, rows[server.Name])
		}
	}
	order := report.Names()
	if page.rows == nil || !slices.Equal(order, page.order) {
		next.Order = order
	}
	page.order, page.rows = order, rows
	if scopes.Has(auth.Approvals) {
		for _, pending := range u.Approvals.Pending() {
			next.Approvals = append(next.Approvals, approval{ID: pending.ID, Request: pending.Request, ExpiresAt: pending.ExpiresAt.UnixMilli()})
		}
	}
	return next
}

func (u *UI) approve(r request, answer gatewayproto.ResolveParams) (struct{}, *httperr.Error) {
	if err := u.Approvals.Resolve(answer.ID, answer.Decision, r.identity.Principal+" (Control UI)"); err != nil {
		return struct{}{}, invalid(err.Error())
	}
	return struct{}{}, nil
}
