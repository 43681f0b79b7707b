package upstream

import "time"

// Activity describes the agents' calls that a connection is carrying.
type Activity struct {
	// Calls counts those that await the server's reply.
	Calls int
	// Oldest is when the earliest of them was sent.
	Oldest time.Time
	// AwaitsAgent means that the server is waiting for an answer from an agent, and so perhaps from a person.
	AwaitsAgent bool
}

// Activity returns what the connection is doing now.
func (c *Conn) Activity() Activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	activity := Activity{AwaitsAgent: len(c.questions) > 0 || c.awaitingInput.Load() > 0}
	for _, x := range c.pending {
		if x.call == nil {
			continue
		}
		if activity.Calls == 0 || x.sentAt.Before(activity.Oldest) {
			activity.Oldest = x.sentAt
		}
		activity.Calls++
	}
	return activity
}
