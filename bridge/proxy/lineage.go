package proxy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// ErrLoop means that a proxy was started by the very controller that it would serve.
var ErrLoop = errors.New("this proxy is a server of the controller that it would serve, which would never end; " +
	"remove the entry that runs openclaw mcp proxy from mcp.servers")

// Mark identifies a controller to the processes that descend from it.
// They inherit the marks of all their ancestors in an environment variable.
type Mark string

// MarkOfSources identifies any controller that reads these sources.
func MarkOfSources(sources load.Sources) Mark {
	paths := [][]string{{sources.Config}, sources.MCPConfigs, sources.Manifests, sources.PluginDirs}
	return newMark(wire.Encode(paths))
}

// MarkOfURL identifies the controller at an address. Only the host and port count, and localhost is 127.0.0.1.
func MarkOfURL(address string) Mark {
	if u, err := url.Parse(address); err == nil {
		address = strings.Replace(strings.ToLower(u.Host), "localhost:", "127.0.0.1:", 1)
	}
	return newMark([]byte(address))
}

func newMark(identity []byte) Mark {
	sum := sha256.Sum256(identity)
	return Mark(hex.EncodeToString(sum[:8]))
}

// ExportToChildren passes the mark to every server that this process starts.
func (m Mark) ExportToChildren() error {
	marks := os.Getenv(process.LineageVariable) + " " + string(m)
	return os.Setenv(process.LineageVariable, strings.TrimSpace(marks))
}

// Check returns ErrLoop if this process descends from the marked controller.
func (m Mark) Check() error {
	inherited := strings.Fields(os.Getenv(process.LineageVariable))
	if slices.Contains(inherited, string(m)) {
		return ErrLoop
	}
	return nil
}
