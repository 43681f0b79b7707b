package auth

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

var limit = spec.DefaultRateLimit

func guess(t *testing.T, g *Gate, times int, from string) {
	t.Helper()
	for i := range times {
		if got := status(g, request(from, bearer("wrong"))); got != http.StatusUnauthorized {
			t.Fatalf("guess %d from %s: status %d", i+1, from, got)
		}
	}
}

func expect(t *testing.T, g *Gate, from string, want int) {
	t.Helper()
	if got := status(g, request(from, bearer(token))); got != want {
		t.Fatalf("the right token from %s: status %d, want %d", from, got, want)
	}
}

func TestALockoutBeginsAtTheLimitAndEndsOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, config(spec.AuthToken))
		guess(t, g, limit.MaxAttempts-1, stranger)
		time.Sleep(limit.Window)
		guess(t, g, limit.MaxAttempts-1, stranger)
		for range limit.MaxAttempts {
			status(g, request(stranger))
		}
		expect(t, g, stranger, 200)

		_, _ = g.AuthenticateSecret(request(stranger), "wrong")
		apply(t, g, config(spec.AuthToken))
		if _, refusal := g.AuthenticateSecret(request(stranger), token); refusal == nil || refusal.Status != 429 || refusal.RetryAfter != limit.Lockout {
			t.Fatalf("got %+v", refusal)
		}
		expect(t, g, "192.0.2.2:1", 200)
		time.Sleep(limit.Lockout - time.Nanosecond)
		expect(t, g, stranger, 429)
		time.Sleep(time.Nanosecond)
		expect(t, g, stranger, 200)
	})
}

func TestForgedHeadersDodgeNoLockout(t *testing.T) {
	// Each %d takes a new value for each guess.
	for _, test := range []struct{ name, from, header string }{
		{"stranger's X-Forwarded-For", stranger, "X-Forwarded-For: 198.51.100.%d"},
		{"stranger's X-Real-IP", stranger, "X-Real-IP: 198.51.100.%d"},
		{"stranger claims loopback", stranger, "X-Forwarded-For: 127.0.0.%d"},
		{"entry before the proxy's", proxy, "X-Forwarded-For: 198.51.100.%d, 192.0.2.9"},
		{"entry before two proxies'", proxy, "X-Forwarded-For: 198.51.100.%d, 192.0.2.9, 10.0.0.2"},
		{"changing port", proxy, "X-Forwarded-For: 192.0.2.9:%d"},
		{"one IPv6 network", proxy, "X-Forwarded-For: 2001:db8::%d"},
		{"junk", proxy, "X-Forwarded-For: junk%d"},
		{"X-Real-IP is off", proxy, "X-Real-IP: 198.51.100.%d"},
		{"loopback through a local proxy", here, "X-Forwarded-For: 198.51.100.%d, 127.0.0.2"},
		{"unconfigured local proxy", "[::1]:1", "X-Forwarded-For: 198.51.100.%d"},
		{"silent local proxy", here, "Host: mcp%d.example"},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := newGate(t, config(spec.AuthToken))
			for i := range limit.MaxAttempts {
				status(g, request(test.from, bearer("wrong"), fmt.Sprintf(test.header, i+1)))
			}
			if got := status(g, request(test.from, bearer(token), fmt.Sprintf(test.header, 99))); got != 429 {
				t.Errorf("status %d", got)
			}
			expect(t, g, here, 200)
		})
	}
}

func TestClientsBehindATrustedProxyAreCountedApart(t *testing.T) {
	for _, format := range []string{"X-Forwarded-For: 192.0.2.%d", "X-Forwarded-For: [2001:db8:%d::1]:443, 10.0.0.2", "X-Real-IP: 192.0.2.%d"} {
		g := newGate(t, config(spec.AuthToken, func(g *spec.Gateway) { g.AllowRealIPFallback = true }))
		for range limit.MaxAttempts {
			status(g, request(proxy, bearer("wrong"), fmt.Sprintf(format, 1)))
		}
		if a, b := status(g, request(proxy, bearer(token), fmt.Sprintf(format, 1))), status(g, request(proxy, bearer(token), fmt.Sprintf(format, 2))); a != 429 || b != 200 {
			t.Errorf("%s: the guesser got %d and its neighbour %d", format, a, b)
		}
	}
}

func TestLoopbackIsExemptUnlessConfiguredOtherwise(t *testing.T) {
	for exempt, want := range map[bool]int{true: 200, false: 429} {
		g := newGate(t, config(spec.AuthToken, func(g *spec.Gateway) { g.Auth.RateLimit.ExemptLoopback = exempt }))
		guess(t, g, limit.MaxAttempts, here)
		expect(t, g, here, want)
	}
}

func TestACrowdNeitherGrowsTheLimiterNorClearsALockout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, config(spec.AuthToken))
		member := func(i int) string { return fmt.Sprintf("[2001:db8:%x::1]:1", i) }
		guess(t, g, limit.MaxAttempts, stranger)
		for i := range maxClients - 1 + limit.MaxAttempts - 1 {
			guess(t, g, 1, member(i))
		}
		expect(t, g, "192.0.2.2:1", 200)
		guess(t, g, 1, "192.0.2.3:1")
		expect(t, g, "192.0.2.2:1", 429)
		expect(t, g, stranger, 429)
		expect(t, g, here, 200)
		if got := len(g.limiter.clients); got != maxClients {
			t.Errorf("%d clients are tracked", got)
		}

		time.Sleep(limit.Lockout)
		guess(t, g, 1, "192.0.2.3:1")
		if got := len(g.limiter.clients); got != 1 {
			t.Errorf("%d clients are tracked after their failures expired", got)
		}
	})
}
