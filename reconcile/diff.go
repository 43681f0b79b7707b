package reconcile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Change is what a reconcile does to one server, to get from one config to another.
type Change struct {
	Server string `json:"server"`
	// Action is Start, Replace, Refilter or Stop.
	Action Action `json:"action"`
	// Fields names what differs, for Replace and Refilter.
	Fields []string `json:"fields,omitempty"`
}

// Diff returns the first step of Plan for each server, taking those of from to be up and converged.
func Diff(from, to *spec.Config) []Change {
	names := slices.AppendSeq(from.Names(), maps.Keys(to.Servers))
	slices.Sort(names)
	changes := []Change{}
	for _, name := range slices.Compact(names) {
		before, after := from.Servers[name], to.Servers[name]
		want, have := Desired{}, Observed{Used: true, Busy: true}
		if before.Runnable() {
			have.Serving, have.Connected = new(revisionOf(before)), !before.Launch.PerSession
		}
		if after.Runnable() {
			want = Desired{Run: true, Revision: revisionOf(after)}
		} else if after != nil && after.Enabled {
			continue // An invalid entry leaves the last good one in force.
		}
		change := Change{Server: name, Action: Plan(want, have, time.Time{}).Action}
		if change.Action == Vacate {
			change.Action = Replace
		}
		if change.Action == Replace || change.Action == Refilter {
			change.Fields = slices.Concat(differing(before.Launch, after.Launch), differing(before.Settings.Access, after.Settings.Access),
				slices.DeleteFunc(differing(before.Settings, after.Settings), func(name string) bool { return name == "access" }))
		}
		if change.Action != None {
			changes = append(changes, change)
		}
	}
	return changes
}

func revisionOf(server *spec.Server) Revision {
	return Revision{Launch: string(wire.Encode(server.Launch)), PerSession: server.Launch.PerSession, Settings: server.Settings}
}

// differing names the fields in which two structs differ, by their keys in an entry.
func differing[T spec.Launch | spec.Settings | spec.Access](a, b T) []string {
	var names []string
	for field, value := range reflect.ValueOf(a).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(b).FieldByIndex(field.Index).Interface()) {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, cmp.Or(field.Tag.Get("key"), tag, string(unicode.ToLower(rune(field.Name[0])))+field.Name[1:]))
		}
	}
	return slices.Compact(names)
}
