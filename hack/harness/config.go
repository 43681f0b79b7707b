package harness

import (
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Entry is a server of a config.
type Entry struct {
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	URL       string            `json:"url,omitempty"`
	Transport string            `json:"transport,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	// More is a JSON object of any other keys, such as {"rollout":"recreate"}.
	More string `json:"-"`
}

// Stdio returns the entry for a command line, such as faulty.Command returns.
func Stdio(command string, args []string) Entry { return Entry{Command: command, Args: args} }

// With returns the entry with more keys, which take the place of any that More already has.
func (e Entry) With(more string) Entry {
	e.More = encode(merge(e.More, more))
	return e
}

// Servers is mcp.servers.
type Servers map[string]Entry

// JSON returns the servers as one object.
func (s Servers) JSON() string {
	entries := map[string]object{}
	for name, entry := range s {
		entries[name] = merge(encode(entry), entry.More)
	}
	return encode(entries)
}

// Config returns a whole config file. Each of sections is a JSON object of more top-level keys.
// The keys of an "mcp" among them stand beside the servers.
func (s Servers) Config(sections ...string) string {
	config := merge(sections...)
	config["mcp"] = jsontext.Value(encode(merge(`{"servers":`+s.JSON()+"}", string(config["mcp"]))))
	return encode(config)
}

type object map[string]jsontext.Value

// merge panics on text that is no JSON object, which is a mistake in the calling test.
func merge(objects ...string) object {
	merged := object{}
	for _, text := range objects {
		if text == "" {
			continue
		}
		var members object
		if err := json.Unmarshal([]byte(text), &members); err != nil {
			panic(err)
		}
		maps.Copy(merged, members)
	}
	return merged
}

func encode[T any](value T) string {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}
