package servers

import (
	"crypto/sha256"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Desired is the desired state, as a source has read it at one moment.
type Desired struct {
	Config *spec.Config
	// Stamps identifies the content of each file that the config refers to, such as secrets and certificates.
	Stamps map[string]Stamp
	// Reload is set when a person asked for this reading. The loop then retries whatever it had given up.
	Reload bool
}

// Stamp is a hash of a file's content. It is zero for a file that cannot be read.
type Stamp [sha256.Size]byte
