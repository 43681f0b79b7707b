package file

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"
)

const (
	// maxLinks bounds the symlinks followed in one path, as the kernel does.
	maxLinks = 40
	// ancestors is how many real folders above a file are watched for a swap. Higher ones are too busy, and left to the poll.
	ancestors = 2
)

// events turns file events into one signal. It watches folders, since a watch on a file ends at its first rename.
type events struct {
	log     logr.Logger
	watcher *fsnotify.Watcher
	changed chan struct{}
	pump    sync.WaitGroup
	// folders are those being watched, as they were when the watch began.
	folders map[string]os.FileInfo

	mu       sync.Mutex
	interest interest
}

// interest holds the paths, free of symlinks, whose events matter. A true one is a folder whose every child matters.
type interest map[string]bool

func newEvents(log logr.Logger, off bool) *events {
	e := &events{log: log, changed: make(chan struct{}, 1), folders: map[string]os.FileInfo{}}
	if off {
		return e
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		log.Error(err, "no file events; edits will be found by polling")
		return e
	}
	e.watcher = watcher
	e.pump.Go(func() {
		for {
			select {
			case event, open := <-watcher.Events:
				if !open {
					return
				}
				if !e.matters(filepath.Clean(event.Name)) {
					continue
				}
			case <-watcher.Errors: // Events were lost, so anything may have changed.
			}
			select {
			case e.changed <- struct{}{}:
			default:
			}
		}
	})
	return e
}

func (e *events) matters(path string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, named := e.interest[path]
	return named || e.interest[filepath.Dir(path)]
}

// follow watches all that decides what the paths lead to, and reports whether that took a new watch.
func (e *events) follow(paths []string) (added bool) {
	if e.watcher == nil {
		return false
	}
	wanted := interest{}
	for _, path := range paths {
		wanted.add(path)
	}
	e.mu.Lock()
	e.interest = wanted
	e.mu.Unlock()

	folders := map[string]os.FileInfo{}
	for path, whole := range wanted {
		if folders[filepath.Dir(path)] = nil; whole {
			folders[path] = nil
		}
	}
	watched := map[string]bool{}
	for _, folder := range e.watcher.WatchList() {
		if _, ok := folders[folder]; !ok {
			_ = e.watcher.Remove(folder) // It may be gone already.
		}
		watched[folder] = true
	}
	for folder := range folders {
		info, err := os.Stat(folder)
		if folders[folder] = info; err != nil || watched[folder] && os.SameFile(info, e.folders[folder]) {
			continue
		}
		_ = e.watcher.Remove(folder)
		if err := e.watcher.Add(folder); err != nil {
			e.log.V(1).Info("cannot watch a folder; edits in it will be found by polling", "folder", folder, "error", err.Error())
		} else {
			added = true
		}
	}
	e.folders = folders
	return added
}

// add walks a path as the kernel would, and notes each symlink on the way, where the
// walk ends, and the nearest folders around that, which may be swapped whole.
func (in interest) add(path string) {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || info.Mode()&os.ModeSymlink == 0 {
			if at = next; err != nil || len(rest) == 0 {
				in.note(at, err == nil && info.IsDir())
				for range ancestors {
					at = filepath.Dir(at)
					in.note(at, false)
				}
				return
			}
			continue
		}
		links++
		in.note(next, false)
		target, _ := os.Readlink(next)
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			at = "/"
		}
	}
}

func (in interest) note(path string, whole bool) { in[path] = in[path] || whole }

func (e *events) close() {
	if e.watcher != nil {
		_ = e.watcher.Close()
		e.pump.Wait()
	}
}
