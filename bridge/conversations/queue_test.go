package conversations

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

type filler struct {
	Text string `json:"text,omitempty"`
}

func TestQueueReportsWhatItHasLost(t *testing.T) {
	q := new(queue)
	for range MaxEvents {
		push(q, "message", "a", filler{})
	}
	check := func(after int64, key string, want string) {
		t.Helper()
		read := q.read(after, key, 2)
		if got := fmt.Sprint(len(read.Events), " ", read.Next, " ", read.Gap); got != want {
			t.Errorf("after %d for %q: got %s, want %s", after, key, got, want)
		}
	}
	check(0, "", "2 2 <nil>")
	push(q, "message", "b", filler{})
	check(0, "", "2 3 &{0 2}")
	check(1, "", "2 3 <nil>")
	check(1, "B", "1 1001 <nil>")
	check(0, "c", "0 1 &{0 2}")
	check(5, "c", "0 5 <nil>")
	check(1001, "", "0 1001 <nil>")
	check(1002, "", "0 1 &{1002 2}")
}

func TestQueueAndPollAreBoundedInBytes(t *testing.T) {
	q := new(queue)
	half := filler{strings.Repeat("x", MaxPollBytes/2-100)}
	for range 2 * MaxQueueBytes / MaxPollBytes {
		push(q, "message", "a", half)
	}
	if read := q.read(0, "", 9); len(read.Events) != 2 || read.Gap != nil {
		t.Errorf("%d events, gap %v", len(read.Events), read.Gap)
	}
	push(q, "message", "a", half)
	if read := q.read(0, "", 9); read.Gap == nil || read.Gap.Oldest != 2 {
		t.Errorf("gap %v", read.Gap)
	}
}

func TestPromptsAndApprovalsAreBoundedInNumberAndAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, o := new(prompts), new(openApprovals)
		id := func(i int) string { return fmt.Sprintf("a%c%c%c%c", 'a'+i/1000, 'a'+i/100%10, 'a'+i/10%10, 'a'+i%10) }
		answerable := func(i int) bool { _, pending := p.take(id(i)); return pending }
		for i := range MaxPrompts + 1 {
			p.add(id(i))
		}
		for i := range MaxOpenApprovals + 1 {
			o.add(gatewayproto.ExecApproval, gatewayproto.Approval{ID: id(i)})
		}
		time.Sleep(approvalLife - 1)
		if open := o.list(); len(open) != MaxOpenApprovals || open[0].ID != id(1) {
			t.Errorf("%d approvals are open", len(open))
		}
		time.Sleep(PromptLife - approvalLife)
		if answerable(0) || !answerable(1) || len(o.list()) > 0 {
			t.Error("the wrong ones were kept")
		}
		if time.Sleep(time.Nanosecond); answerable(2) {
			t.Error("a prompt outlived its time")
		}
	})
}

func TestAttachmentsComeFromBlocksAndFromEitherReleasesMediaFields(t *testing.T) {
	for raw, want := range map[string]string{
		`{"content":"text"}`: "[]",
		`{"content":[{"type":"text","text":"a"},7,{"type":"image","n":1.10}]}`: `[{"type":"image","n":1.10}]`,
		`{"__openclaw":{"media":[{"path":"p"}]},"MediaPaths":["p"]}`:           `[{"type":"openclaw_media","media":{"path":"p"}}]`,
		`{"MediaPath":"p"}`: `[{"type":"openclaw_media","media":{"path":"p"}}]`,
		`{"MediaPath":"p","MediaPaths":["p","q"],"MediaTypes":["image/png"]}`: `[{"type":"openclaw_media","media":{"path":"p","contentType":"image/png"}} {"type":"openclaw_media","media":{"path":"q"}}]`,
	} {
		if got := fmt.Sprint(parseMessage([]byte(raw)).attachments()); got != want {
			t.Errorf("%s: got %s", raw, got)
		}
	}
}
