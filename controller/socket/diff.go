package socket

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/preview"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// diff loads a candidate here, so that its variables get the values that they would have once delivered.
func (a *API) diff(r *http.Request) (control.ConfigDiff, error) {
	var candidate control.CandidateConfig
	if err := json.UnmarshalRead(r.Body, &candidate, wire.Lenient); err != nil {
		return control.ConfigDiff{}, err
	}
	to, err := preview.Load(a.Info().Sources, candidate)
	if err != nil {
		return control.ConfigDiff{}, err
	}
	p := preview.Compare(a.Servers.Config(), to)
	if len(p.Problems) == 0 {
		preview.AddUnfinished(&p, a.Report())
	}
	return p, nil
}
