package approvals

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

type journal []string

func (j *journal) Requested(Pending) { *j = append(*j, "asked") }

func (j *journal) Resolved(_ Pending, decision gatewayproto.Decision, by string) {
	*j = append(*j, string(decision)+"/"+by)
}

// ask makes a call, and returns once it waits or has its verdict.
func ask(ctx context.Context, b *Broker, principal, tool string) <-chan error {
	verdict := make(chan error, 1)
	go func() {
		verdict <- b.Ask(ctx, Subject{Caller: policy.Caller{Principal: principal}, Tool: tool})
	}()
	synctest.Wait()
	return verdict
}

func TestACallEndsOnceAndOnlyAnAllowLetsItRun(t *testing.T) {
	answer := func(decision gatewayproto.Decision) func(*Broker, func()) {
		return func(b *Broker, _ func()) { _ = b.Resolve(b.Pending()[0].ID, decision, "ada") }
	}
	for name, c := range map[string]struct {
		act     func(b *Broker, cancel func())
		verdict error
		heard   string
		waited  time.Duration
	}{
		"allowed":      {answer(gatewayproto.AllowOnce), nil, "allow-once/ada", 0},
		"denied":       {answer(gatewayproto.Deny), ErrDenied, "deny/ada", 0},
		"not answered": {answer("maybe"), ErrExpired, "deny/", Timeout},
		"given up":     {func(_ *Broker, cancel func()) { cancel() }, context.Canceled, "deny/", 0},
		"stopped":      {func(b *Broker, _ func()) { b.Close() }, ErrStopping, "deny/", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			heard, began := new(journal), time.Now()
			b := New(heard)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			verdict := ask(ctx, b, "p", "tool")
			id := b.Pending()[0].ID
			c.act(b, cancel)
			if err := <-verdict; !errors.Is(err, c.verdict) || time.Since(began) != c.waited {
				t.Errorf("%s: %v after %s", name, err, time.Since(began))
			}
			if err := b.Resolve(id, gatewayproto.AllowOnce, "late"); !errors.Is(err, ErrUnknown) || strings.Join(*heard, " ") != "asked "+c.heard {
				t.Errorf("%s: a second answer gave %v, and clients heard %v", name, err, *heard)
			}
		})
	}
}

func TestAllowAlwaysCoversOneCallerAndToolUntilForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(new(journal))
		ask(t.Context(), b, "p", "tool")
		_ = b.Resolve(b.Pending()[0].ID, gatewayproto.AllowAlways, "ada")
		if err := <-ask(t.Context(), b, "p", "tool"); err != nil {
			t.Error(err)
		}
		ask(t.Context(), b, "p", "other")
		ask(t.Context(), b, "other", "tool")
		b.Forget()
		ask(t.Context(), b, "p", "tool")
		if got := len(b.Pending()); got != 3 {
			t.Errorf("%d calls wait, want 3", got)
		}
	})
}

func TestStandingAnswersAreBounded(t *testing.T) {
	b := New(new(journal))
	for i := range MaxStanding + 1 {
		request := Request{Tool: strconv.Itoa(i)}
		w, _ := b.open(request)
		_ = b.Resolve(w.ID, gatewayproto.AllowAlways, "ada")
		if err := <-w.verdict; err != nil || b.standing[request.grant()] != (i < MaxStanding) {
			t.Fatalf("answer %d: %v", i, err)
		}
	}
}

func TestOneCallerCannotFillTheQueue(t *testing.T) {
	b := New(new(journal))
	for caller := range MaxPending/MaxPendingPerCaller + 1 {
		for i := range MaxPendingPerCaller + 1 {
			_, err := b.open(Request{Principal: strconv.Itoa(caller)})
			if fits := i < MaxPendingPerCaller && caller < MaxPending/MaxPendingPerCaller; (err == nil) != fits {
				t.Fatalf("call %d of caller %d: %v", i, caller, err)
			}
		}
	}
}

func TestApprovalSaysWhenArgumentsAreCut(t *testing.T) {
	for _, extra := range []int{0, 1} {
		request := describe(Subject{Arguments: []byte(strings.Repeat("1", MaxShownArguments+extra))})
		if len(request.Arguments) != MaxShownArguments || request.OmittedBytes != extra || strings.Count(request.Description, "not shown") != extra {
			t.Errorf("%d more: %d omitted, %q", extra, request.OmittedBytes, request.Description)
		}
	}
}
