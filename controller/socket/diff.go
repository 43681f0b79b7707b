package socket

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/preview"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// diff loads a candidate here, so that its variables get the values that they would have once delivered.
func (a *API) diff(r *http.Request) (preview.Preview, error) {
	var candidate preview.Candidate
	if err := json.UnmarshalRead(r.Body, &candidate, wire.Lenient); err != nil {
		return preview.Preview{}, err
	}
	to, err := candidate.Load(a.Info().Sources)
	if err != nil {
		return preview.Preview{}, err
	}
	p := preview.Compare(a.Servers.Config(), to)
	if len(p.Problems) == 0 {
		p.AddUnfinished(a.Report())
	}
	return p, nil
}
