package file

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"
)

// notifier merges the file system's events for a set of paths into one signal.
// It watches folders rather than files, since a watch on a file ends when the file is first replaced.
type notifier struct {
	log logr.Logger
	// watcher is nil if there are no file events. The notifier then never signals.
	watcher *fsnotify.Watcher
	// changed receives a value after a relevant event. A burst of events yields one value.
	changed    chan struct{}
	forwarding sync.WaitGroup
	// folders describes each watched folder as it was when its watch began. The value is nil for a missing one.
	folders map[string]os.FileInfo

	// mu guards relevant.
	mu       sync.Mutex
	relevant pathSet
}

func newNotifier(log logr.Logger, disabled bool) *notifier {
	n := &notifier{
		log:     log,
		changed: make(chan struct{}, 1),
		folders: map[string]os.FileInfo{},
	}
	if disabled {
		return n
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		log.Error(err, "no file events; edits will be found by polling")
		return n
	}
	n.watcher = watcher
	n.forwarding.Go(n.forwardEvents)
	return n
}

// forwardEvents signals each relevant event, until the watcher is closed.
func (n *notifier) forwardEvents() {
	for {
		select {
		case event, open := <-n.watcher.Events:
			if !open {
				return
			}
			if n.isRelevant(filepath.Clean(event.Name)) {
				n.signal()
			}
		case <-n.watcher.Errors:
			// Events were lost, so anything may have changed.
			n.signal()
		}
	}
}

func (n *notifier) isRelevant(path string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.relevant.contains(path)
}

func (n *notifier) signal() {
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

// watch replaces the watched paths. It also watches the symlinks and folders that decide where the paths lead.
// It reports whether it added a watch, in which case an edit just before the call may have gone unnoticed.
func (n *notifier) watch(paths []string) (added bool) {
	if n.watcher == nil {
		return false
	}
	relevant := pathSet{}
	for _, path := range paths {
		relevant.addResolved(path)
	}
	n.mu.Lock()
	n.relevant = relevant
	n.mu.Unlock()
	return n.watchFolders(relevant.folders(runtime.GOOS, realHome()))
}

// realHome returns the home folder without symlinks, as a pathSet would hold it.
func realHome() string {
	home, _ := os.UserHomeDir()
	if resolved, err := filepath.EvalSymlinks(home); err == nil {
		return resolved
	}
	return home
}

// watchFolders watches the wanted folders and no others, and reports whether it added a watch.
func (n *notifier) watchFolders(wanted map[string]bool) (added bool) {
	watched := map[string]bool{}
	for _, folder := range n.watcher.WatchList() {
		watched[folder] = true
		if !wanted[folder] {
			_ = n.watcher.Remove(folder) // The watch may be gone already.
		}
	}

	previous := n.folders
	n.folders = map[string]os.FileInfo{}
	for folder := range wanted {
		info, err := os.Stat(folder)
		n.folders[folder] = info
		if err != nil {
			continue
		}
		if watched[folder] && os.SameFile(info, previous[folder]) {
			continue
		}
		// If the folder was replaced, its watch is still on the old one.
		_ = n.watcher.Remove(folder)
		if err := n.watcher.Add(folder); err != nil {
			n.log.V(1).Info("cannot watch a folder; edits in it will be found by polling",
				"folder", folder, "error", err.Error())
			continue
		}
		added = true
	}
	return added
}

func (n *notifier) close() {
	if n.watcher != nil {
		_ = n.watcher.Close()
		n.forwarding.Wait()
	}
}
