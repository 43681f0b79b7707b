// Package reconcile decides what to do about the difference between the desired and the observed state of
// one instance of a server. It is pure.
package reconcile

import (
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Revision is one form of a server.
type Revision struct {
	// Launch is equal for two revisions exactly when one connection would do for both.
	Launch   string
	Settings spec.Settings
}

// Strategy is how a connected instance gets from one revision to the next.
type Strategy int

// The strategies.
const (
	// Overlap connects the new revision while the old one serves.
	Overlap Strategy = iota
	// StopFirst stops the old connection before it makes the new one.
	StopFirst
	// TryFirst is StopFirst, but only after a trial has shown that the new revision starts.
	TryFirst
)

// Desired is what is asked of one instance.
type Desired struct {
	// Run is false for a server that is absent, disabled, invalid or logged out, and for an instance that has ended.
	Run bool
	// Revision has an empty Launch while the entry's secrets are unresolved.
	Revision
	Strategy Strategy

	// OnDemand means that the instance connects only when it is called.
	OnDemand bool
	// Prove means that a revision whose catalog is unknown is started even if nobody calls it.
	Prove bool
	// NeedsCall means that a connection must be made while a call is waiting for it,
	// because the server may ask its agent something that only an open call can carry.
	NeedsCall bool
	// Yield means that the instance must not stay connected, because callers run instances of their own.
	Yield bool
	// EndAt is when the instance ends for being idle, or zero for never.
	EndAt time.Time
}

// Observed is the actual state of one instance.
type Observed struct {
	// ResolveAt is when the instance's secrets or saved catalog are due to be read, or zero for never.
	ResolveAt time.Time
	// RefreshAt is when the serving credential is due for a refresh, or zero for never.
	RefreshAt time.Time

	// Serving is the revision whose tools are offered, whether or not it is connected.
	Serving   *Revision
	Connected bool
	// Starting is the Launch of the start or trial in progress. Aborting means that it has been told to end.
	Starting string
	Aborting bool
	// Stopping means that an earlier connection is not yet gone.
	Stopping bool
	// Blocked means that the instance must wait for something else before it connects, such as another one to stop.
	Blocked bool
	// SpareFits means that an unused connection is running, and was started as this instance needs.
	SpareFits bool

	// Known means that the desired revision's catalog is known, from this run or an earlier one.
	Known bool
	// Tried means that the desired revision has passed a trial.
	Tried bool
	// Next holds the failures of the desired revision, and Revival those of the serving one.
	// They agree when the two revisions are one.
	Next    Attempts
	Revival Attempts
	// OutdatedAt is when the desired revision became so.
	OutdatedAt time.Time
	// Holding means that new calls are held back for a replacement.
	Holding bool

	// Busy means that a call waits or is in flight, or that an agent has subscribed to a resource.
	Busy bool
	// Awaited means that a request is waiting for the instance to connect.
	Awaited bool
	// Used means that there has been a call since the connection began.
	Used      bool
	IdleSince time.Time
	// Activity describes the calls in flight. It is needed only while the instance is outdated.
	Activity upstream.Activity
}

// Action is one step towards the desired state.
type Action string

// The actions.
const (
	None Action = ""
	// Resolve reads the entry's secrets and its saved catalog.
	Resolve Action = "resolve"
	// Start connects an instance that has no tools on offer.
	Start Action = "start"
	// Reconnect connects the serving revision again.
	Reconnect Action = "reconnect"
	// TakeOver gives a caller's instance the unused connection that an eager server keeps.
	TakeOver Action = "takeover"
	// Adopt offers a known catalog without starting the server.
	Adopt Action = "adopt"
	// Trial starts the desired revision and stops it again. It gets no calls.
	Trial Action = "trial"
	// Hold keeps new calls back, so that those in flight can finish.
	Hold Action = "hold"
	// Resume lets the held calls through to the old connection.
	Resume Action = "resume"
	// Vacate closes the serving connection ahead of a Replace that may not overlap it. Calls are held.
	Vacate Action = "vacate"
	// Replace connects the desired revision, which takes over from the serving one once it has listed its tools.
	Replace Action = "replace"
	// Refilter gives the serving revision the desired settings.
	Refilter Action = "refilter"
	// Abort ends a start that is no longer wanted.
	Abort Action = "abort"
	// Sleep closes a connection that nobody needs. The tools stay on offer.
	Sleep Action = "sleep"
	// Expire ends a caller's instance that has been idle for too long.
	Expire Action = "expire"
	// Stop withdraws the instance's tools and drains its connection.
	Stop Action = "stop"
	// Refresh renews the serving credential.
	Refresh Action = "refresh"
)
