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
var ErrLoop = errors.New("this proxy is a server of the controller that it would serve, which would never end; remove the entry that runs openclaw mcp proxy from mcp.servers")

// Mark identifies a controller to the processes below it.
type Mark string

// MarkOfSources identifies any controller that reads these sources.
func MarkOfSources(sources load.Sources) Mark {
	return mark(wire.Encode([][]string{{sources.Config}, sources.MCPConfigs, sources.Manifests, sources.PluginDirs}))
}

// MarkOfURL identifies the controller at an address.
func MarkOfURL(address string) Mark {
	if u, err := url.Parse(address); err == nil {
		address = strings.Replace(strings.ToLower(u.Host), "localhost:", "127.0.0.1:", 1)
	}
	return mark([]byte(address))
}

func mark(identity []byte) Mark {
	sum := sha256.Sum256(identity)
	return Mark(hex.EncodeToString(sum[:8]))
}

// ExportToChildren passes the mark to every server that this process starts.
func (m Mark) ExportToChildren() error {
	return os.Setenv(process.LineageVariable, strings.TrimSpace(os.Getenv(process.LineageVariable)+" "+string(m)))
}

// Check returns ErrLoop if this process descends from the marked controller.
func (m Mark) Check() error {
	if slices.Contains(strings.Fields(os.Getenv(process.LineageVariable)), string(m)) {
		return ErrLoop
	}
	return nil
}
