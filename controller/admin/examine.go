package admin

import (
	"context"

	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/doctor"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Examine runs doctor on the named entries of cfg. With probe, it connects to each that is enabled and whose entry shows no error.
func (r *Registry) Examine(ctx context.Context, cfg *spec.Config, names []string, probe bool) (doctor.Report, error) {
	for _, name := range names {
		if _, err := Find(cfg, name); err != nil {
			return doctor.Report{}, err
		}
	}
	patient := doctor.Patient{Config: cfg, StateDir: r.Sources.StateDir, Tools: map[string][]pool.Item{}, Probes: map[string]doctor.Probe{}}
	if r.Controller != nil {
		if err := r.Controller.Sync(ctx); err != nil {
			return doctor.Report{}, err
		}
		live, err := r.Controller.Status(ctx)
		if err != nil {
			return doctor.Report{}, err
		}
		patient.Live = &live
		if patient.Tools, err = r.liveTools(ctx); err != nil {
			return doctor.Report{}, err
		}
	}
	report := doctor.Examine(ctx, patient, names)
	if !probe {
		return report, nil
	}
	// A failure that only the controller has seen is a reason to probe, as it may have been mended since.
	static := doctor.Examine(ctx, doctor.Patient{Config: cfg, StateDir: r.Sources.StateDir}, names)
	var sound []string
	for i, server := range report.Servers {
		if (server.OK || static.Servers[i].OK) && cfg.Servers[server.Name].Enabled {
			sound = append(sound, server.Name)
		}
	}
	probes, err := r.Probe(ctx, cfg, sound...)
	for name, probed := range probes.Servers {
		patient.Tools[name], patient.Probes[name] = probed.Items, doctor.Probe{Tools: probed.Tools, Notices: probed.Notices}
	}
	for _, failed := range probes.Diagnostics {
		patient.Probes[failed.ServerName] = doctor.Probe{Failure: failed.Message}
	}
	return doctor.Examine(ctx, patient, names), err
}

// KnownTools returns each server's tools without starting any: the controller's, or else those that it last saved.
func (r *Registry) KnownTools(ctx context.Context, cfg *spec.Config) (map[string][]pool.Item, error) {
	if r.Controller != nil {
		return r.liveTools(ctx)
	}
	view, err := inventory(cfg, func(name string) *upstream.Catalog { return servers.LastCatalog(statedir.In(r.Sources.StateDir), name) })
	if err != nil {
		return nil, err
	}
	tools := map[string][]pool.Item{}
	for _, name := range view.Servers() {
		tools[name] = view.Inventory(name)
	}
	return tools, nil
}

func (r *Registry) liveTools(ctx context.Context) (map[string][]pool.Item, error) {
	all, err := r.Controller.Tools(ctx, "")
	tools := map[string][]pool.Item{}
	for _, t := range all {
		tools[t.Server] = append(tools[t.Server], pool.Item{
			Name: t.Name, OwnName: t.OwnName, Hidden: t.Hidden, Filtered: t.Filtered, Unpinned: t.Unpinned, Utility: t.Utility,
		})
	}
	return tools, err
}
