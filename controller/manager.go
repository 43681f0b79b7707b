// Package controller runs sibling controllers under one Manager, and owns the listeners they share.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
)

// Controller is one long-running part of the process.
type Controller interface {
	// Start blocks until ctx ends and the controller has stopped, or until its work is over.
	Start(ctx context.Context) error
}

// Func adapts a function to a Controller.
type Func func(ctx context.Context) error

// Start calls f.
func (f Func) Start(ctx context.Context) error { return f(ctx) }

// Manager runs controllers side by side and stops them one at a time, last added first,
// so that each can rely on those added before it until it has stopped.
type Manager struct {
	log         logr.Logger
	controllers []named
}

type named struct {
	name string
	Controller
}

// NewManager returns an empty Manager.
func NewManager(log logr.Logger) *Manager { return &Manager{log: log} }

// Add registers a controller. It must be called before Start.
func (m *Manager) Add(name string, c Controller) {
	m.controllers = append(m.controllers, named{name, c})
}

// Start runs every controller until ctx ends or one of them returns, then stops the rest.
func (m *Manager) Start(ctx context.Context) error {
	ended, end := context.WithCancel(ctx)
	defer end()

	stops := make([]func() error, len(m.controllers))
	for i, c := range m.controllers {
		own, cancel := context.WithCancel(context.WithoutCancel(ctx))
		done := make(chan error, 1)
		go func() {
			defer end()
			done <- c.Start(own)
		}()
		stops[i] = func() error {
			m.log.V(1).Info("stopping", "controller", c.name)
			cancel()
			if err := <-done; err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			return nil
		}
	}

	<-ended.Done()
	var errs []error
	for _, stop := range slices.Backward(stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}
