package reconcile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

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

// Diff returns what Plan does to each server, assuming that the servers of from are up and converged.
func Diff(from, to *spec.Config) []Change {
	names := slices.AppendSeq(from.Names(), maps.Keys(to.Servers))
	slices.Sort(names)
	changes := []Change{}
	for _, name := range slices.Compact(names) {
		before := from.Servers[name]
		after := to.Servers[name]
		change := Change{Server: name, Action: firstAction(before, after)}
		if change.Action == Replace || change.Action == Refilter {
			change.Fields = differingKeys(before, after)
		}
		if change.Action != None {
			changes = append(changes, change)
		}
	}
	return changes
}

// firstAction plans the step from one form of an entry to another. Either may be nil.
// Every strategy ends in a replacement, so it plans with the one that goes there directly.
func firstAction(before, after *spec.Server) Action {
	have := Observed{Used: true, Busy: true}
	if before.Runnable() {
		have.Serving = new(revisionOf(before))
		have.Connected = true
	}
	var want Desired
	if after.Runnable() {
		want = Desired{Run: true, Revision: revisionOf(after), Strategy: Overlap}
	} else if after != nil && after.Enabled {
		return None // An invalid entry leaves the last good one in force.
	}
	return Plan(want, have, time.Time{}).Action
}

func revisionOf(server *spec.Server) Revision {
	return Revision{Launch: string(wire.Encode(server.Launch)), Settings: server.Settings}
}

// differingKeys names the keys in which two forms of an entry differ.
func differingKeys(before, after *spec.Server) []string {
	all := slices.Concat(
		differingFields(before.Launch, after.Launch),
		differingFields(before.Settings.Access, after.Settings.Access),
		differingFields(before.Settings, after.Settings),
	)
	var keys []string
	for _, key := range all {
		// Access is no key of its own, and several fields can belong to one key.
		if key != "access" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// differingFields names the fields in which two structs differ, by their keys in an entry.
func differingFields[T spec.Launch | spec.Settings | spec.Access](a, b T) []string {
	var keys []string
	for field, value := range reflect.ValueOf(a).Fields() {
		other := reflect.ValueOf(b).FieldByIndex(field.Index)
		if reflect.DeepEqual(value.Interface(), other.Interface()) {
			continue
		}
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		camelCase := strings.ToLower(field.Name[:1]) + field.Name[1:]
		keys = append(keys, cmp.Or(field.Tag.Get("key"), jsonName, camelCase))
	}
	return keys
}
