package file

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// maxStamped is the size of the largest file whose stamp is a hash of its content.
// A larger one, such as a database or a program, is stamped by its size and modification time.
const maxStamped = 1 << 20

// snapshot is the result of reading the sources once.
type snapshot struct {
	servers.Desired
	// lastGood is what the next read falls back on where a source has become invalid.
	lastGood load.Memory
	// readTime is how long the read took.
	readTime time.Duration
}

// read reads the config, and stamps each file that it refers to. Whatever cannot be read
// stays as it is in the state in force, and is listed among the config's problems.
func (w *Watcher) read() snapshot {
	start := time.Now()
	cfg, lastGood := load.Reload(w.Sources, w.applied.lastGood)
	stamps := map[string]servers.Stamp{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(w.Files(cfg)))) {
		var err error
		stamps[path], err = stamp(path)
		if err == nil {
			continue
		}
		if problem := load.ReadProblem(path, err); problem.Kind == spec.UnreadableFile {
			stamps[path] = w.applied.Stamps[path]
			cfg.Problems = append(cfg.Problems, problem)
		}
	}
	return snapshot{
		Desired:  servers.Desired{Config: cfg, Stamps: stamps},
		lastGood: lastGood,
		readTime: time.Since(start),
	}
}

// stamp returns a value that changes when a file does. It is zero for anything but a regular file that can be read.
func stamp(path string) (servers.Stamp, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return servers.Stamp{}, err
	}
	if info.Size() > maxStamped {
		return sha256.Sum256(fmt.Append(nil, info.Size(), info.ModTime().UnixNano())), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return servers.Stamp{}, err
	}
	return sha256.Sum256(data), nil
}

// paths returns every path on which the snapshot depends.
func (s *snapshot) paths() []string {
	return slices.AppendSeq(slices.Clone(s.Config.Inputs), maps.Keys(s.Stamps))
}

// sameConfig reports whether two snapshots have the same config, whatever the files that it refers to hold.
func (s *snapshot) sameConfig(other *snapshot) bool {
	// The hash covers only what could be read, so a failure to read may show in the problems alone.
	return s.Config.Hash == other.Config.Hash && slices.Equal(s.Config.Problems, other.Config.Problems)
}

// equal reports whether two snapshots agree on the config and on every file that it refers to.
func (s *snapshot) equal(other *snapshot) bool {
	return s.sameConfig(other) && maps.Equal(s.Stamps, other.Stamps)
}
