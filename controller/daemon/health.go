package daemon

import (
	"cmp"
	"slices"
	"sync"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// health holds the conditions of the controller as a whole.
type health struct {
	// private leaves out the faults of sections that only a listener uses.
	private bool

	mu         sync.Mutex
	conditions conditions.List
	generation int64
	hash       string
	unsaved    [stateParts]error
}

// observe judges a config. applyErr is why its auth or webhook settings could not be put in force.
func (h *health) observe(cfg *spec.Config, applyErr error, log logr.Logger) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.private {
		used := *cfg
		used.Problems, cfg = cfg.ProblemsOf(spec.ServersPart|spec.PolicyPart), &used
	}
	if h.hash != cfg.Hash {
		h.hash = cfg.Hash
		h.generation++
		log.Info("config read", "path", cfg.Path, "hash", cfg.Hash, "servers", len(cfg.Servers))
		for _, warning := range cfg.Warnings {
			log.Info("warning: " + warning.Error())
		}
		for _, problem := range cfg.Problems {
			log.Error(problem, "invalid config; what was last good stays in force")
		}
	}
	problems := cfg.AllProblems()
	if applyErr != nil {
		log.Error(applyErr, "cannot apply the gateway's settings; the previous ones stay in force")
		problems = append(problems, spec.Problem{Position: spec.Position{File: cfg.Path}, Message: applyErr.Error()})
	}
	if len(problems) == 0 {
		h.conditions.Set(conditions.ConfigValid, true, conditions.Valid, "", h.generation)
	} else {
		h.conditions.Set(conditions.ConfigValid, false, conditions.Invalid, spec.Describe(problems), h.generation)
	}
	if h.conditions.Find(conditions.StateWritable) == nil {
		h.conditions.Set(conditions.StateWritable, true, conditions.Valid, "", h.generation)
	}
}

// The parts of the state folder that are written apart, so that one's success hides no other's failure.
const (
	theFolder = iota
	lastGood
	catalogs
	stateParts
)

// saved returns the function that notes whether a part of the state folder is saved.
func (d *Daemon) saved(part int) func(error) {
	return func(err error) {
		if d.health.saved(part, err) {
			if err != nil {
				d.Log.Error(err, "cannot write to the state folder")
			}
			d.servers.Announce()
		}
	}
}

// saved reports whether the outcome of a write changes the condition's status.
func (h *health) saved(part int, err error) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unsaved[part] = err
	was := h.conditions.True(conditions.StateWritable)
	if failure := cmp.Or(h.unsaved[:]...); failure == nil {
		h.conditions.Set(conditions.StateWritable, true, conditions.Valid, "", h.generation)
	} else {
		h.conditions.Set(conditions.StateWritable, false, conditions.WriteFailed,
			failure.Error()+"; servers run on, but catalogs and the last good config are not kept; free space or correct the folder's mode, then run openclaw mcp reload", h.generation)
	}
	return was != h.conditions.True(conditions.StateWritable)
}

// Report returns the status of the controller and of every server.
func (d *Daemon) Report() status.Report {
	report := d.servers.Report()
	d.health.mu.Lock()
	defer d.health.mu.Unlock()
	report.Conditions = slices.Clone(d.health.conditions)
	return report
}
