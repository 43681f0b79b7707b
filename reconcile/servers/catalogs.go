package servers

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

const (
	catalogVersion = 1
	// saveDelay lets a crowd of starts finish before their catalogs are written.
	saveDelay = time.Second
)

// catalogStore keeps each server's last catalog, so that its tools can be listed before it runs.
// One task at a time writes, and only the latest of each, so that saving never competes with starting.
type catalogStore struct {
	dir   statedir.Dir
	saved func(error)
	// stopping cuts saveDelay short.
	stopping <-chan struct{}

	mu      sync.Mutex
	unsaved map[string]savedCatalog
	failed  map[string]failedSave
}

type failedSave struct {
	savedCatalog
	err error
}

func newCatalogStore(dir statedir.Dir, saved func(error), stopping <-chan struct{}) *catalogStore {
	return &catalogStore{dir: dir, saved: saved, stopping: stopping, failed: map[string]failedSave{}}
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
	saved, err := statedir.Load[savedCatalog](c.dir, catalogFile(target.Name), catalogVersion)
	if err != nil || saved.Digest != target.Digest {
		return nil
	}
	return saved.Catalog
}

// LastCatalog returns what a server listed when it last ran, whatever its entry was then, or nil.
func LastCatalog(dir statedir.Dir, server string) *upstream.Catalog {
	saved, _ := statedir.Load[savedCatalog](dir, catalogFile(server), catalogVersion)
	return saved.Catalog
}

func (c *catalogStore) save(tasks *sync.WaitGroup, target *upstream.Target, catalog *upstream.Catalog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueue(tasks, catalogFile(target.Name), savedCatalog{target.Digest, catalog})
}

// remove deletes the catalog of a server that has left the config.
func (c *catalogStore) remove(tasks *sync.WaitGroup, server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueue(tasks, catalogFile(server), savedCatalog{})
}

// retry writes again what could not be written.
func (c *catalogStore) retry(tasks *sync.WaitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for file, failure := range c.failed {
		c.enqueue(tasks, file, failure.savedCatalog)
	}
}

// enqueue has a catalog written. The caller holds c.mu.
func (c *catalogStore) enqueue(tasks *sync.WaitGroup, file string, catalog savedCatalog) {
	if c.unsaved == nil {
		c.unsaved = map[string]savedCatalog{}
		tasks.Go(func() {
			select {
			case <-time.After(saveDelay):
			case <-c.stopping:
			}
			for file, next, ok := c.next(); ok; file, next, ok = c.next() {
				c.saved(c.write(file, next))
			}
		})
	}
	c.unsaved[file] = catalog
	delete(c.failed, file)
}

// write saves one catalog, or deletes an empty one, and returns why that or any other is not saved.
func (c *catalogStore) write(file string, catalog savedCatalog) (err error) {
	if catalog.Catalog == nil {
		err = c.dir.Remove(file)
	} else if old, _ := statedir.Load[savedCatalog](c.dir, file, catalogVersion); !reflect.DeepEqual(old, catalog) {
		err = statedir.Save(c.dir, file, catalogVersion, catalog)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, superseded := c.unsaved[file]; err != nil && !superseded {
		c.failed[file] = failedSave{catalog, err}
	}
	for _, failure := range c.failed {
		return failure.err
	}
	return err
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
