package daemon

import (
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sys/unix"
)

// notifyTimeout bounds a message to a service manager that has stopped reading.
const notifyTimeout = time.Second

// notifier keeps systemd informed by the protocol of sd_notify(3). With no socket it does nothing.
type notifier struct {
	socket string
	log    logr.Logger

	// mu orders the messages, so that the end of a reload never says "ready" too early or during a shutdown.
	mu      sync.Mutex
	serving bool
}

func (n *notifier) ready()    { n.enter(true, "READY=1") }
func (n *notifier) stopping() { n.enter(false, "STOPPING=1") }
func (n *notifier) reloaded() { n.whileServing("READY=1") }

// reloading carries the time, by which Type=notify-reload matches the message to its signal.
func (n *notifier) reloading() {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // This clock always exists.
	n.whileServing(fmt.Sprintf("RELOADING=1\nMONOTONIC_USEC=%d", now.Nano()/int64(time.Microsecond)))
}

func (n *notifier) enter(serving bool, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.serving = serving
	n.send(message)
}

func (n *notifier) whileServing(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.serving {
		n.send(message)
	}
}

func (n *notifier) send(message string) {
	if n.socket == "" {
		return
	}
	// A leading @ means the abstract namespace, to systemd and to package net alike.
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: n.socket, Net: "unixgram"})
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(notifyTimeout)) // It fails only on a closed connection.
		_, err = conn.Write([]byte(message))
	}
	if err != nil {
		n.log.Error(err, "cannot notify the service manager; check NOTIFY_SOCKET")
	}
}
