package servers

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/state"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

const catalogVersion = 1

// catalogStore keeps each server's last catalog, so that its tools can be listed before it runs.
// One task at a time writes, and only the latest of each, so that saving never competes with starting.
type catalogStore struct {
	dir   state.Dir
	saved func(error)

	mu      sync.Mutex
	unsaved map[string]savedCatalog
}

type savedCatalog struct {
	// Digest is that of the target which listed the catalog.
	Digest  string            `json:"digest"`
	Catalog *upstream.Catalog `json:"catalog"`
}

func catalogFile(server string) string {
	sum := sha256.Sum256([]byte(server))
	return fmt.Sprintf("catalogs/%x.json", sum[:12])
}

// load returns the saved catalog of a target, or nil. A file that cannot be read only costs a start.
func (c *catalogStore) load(target *upstream.Target) *upstream.Catalog {
	saved, err := state.Load[savedCatalog](c.dir, catalogFile(target.Name), catalogVersion)
	if err != nil || saved.Digest != target.Digest {
		return nil
	}
	return saved.Catalog
}

// LastCatalog returns what a server listed when it last ran, whatever its entry was then, or nil.
func LastCatalog(dir state.Dir, server string) *upstream.Catalog {
	saved, _ := state.Load[savedCatalog](dir, catalogFile(server), catalogVersion)
	return saved.Catalog
}

func (c *catalogStore) save(tasks *sync.WaitGroup, target *upstream.Target, catalog *upstream.Catalog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsaved == nil {
		c.unsaved = map[string]savedCatalog{}
		tasks.Go(func() {
			for file, next, ok := c.next(); ok; file, next, ok = c.next() {
				if old, _ := state.Load[savedCatalog](c.dir, file, catalogVersion); !reflect.DeepEqual(old, next) {
					c.saved(state.Save(c.dir, file, catalogVersion, next))
				}
			}
		})
	}
	c.unsaved[catalogFile(target.Name)] = savedCatalog{target.Digest, catalog}
}

func (c *catalogStore) next() (string, savedCatalog, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for file, catalog := range c.unsaved {
		delete(c.unsaved, file)
		return file, catalog, true
	}
	c.unsaved = nil
	return "", savedCatalog{}, false
}
