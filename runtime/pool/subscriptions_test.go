package pool

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestAChangeOfRootsReachesOnlyTheAgentsOwnInstances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ada, bob := agent(), agent()
		adas, bobs, shared := new(fakeConn), new(fakeConn), new(fakeConn)
		p := newPool(t, Options{}, binding(nil, perSession))
		p.bind(Key{Server: "shared"}, binding(shared))
		p.bind(instanceOf(ada), &Binding{Conn: adas})
		p.bind(instanceOf(bob), &Binding{Conn: bobs})
		p.RootsChanged(ada.Session)
		adas.expect(t, "roots changed")
		bobs.expect(t)
		shared.expect(t)
	})
}

func TestASubscriptionFollowsItsInstanceAndEndsWithItsLastSubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, replacement := new(fakeConn), new(fakeConn)
		p := newPool(t, Options{}, binding(old))
		first, second := new(Subscriber), new(Subscriber)
		for _, subscriber := range []*Subscriber{first, second} {
			if err := p.Subscribe(t.Context(), subscriber, "a:b"); err != nil {
				t.Fatal(err)
			}
		}
		p.bind(serverS, binding(replacement))
		p.Unsubscribe(first, "a:b")
		replacement.expect(t, "subscribe a:b")
		p.Leave(second)
		replacement.expect(t, "subscribe a:b", "unsubscribe a:b")
	})
}

func TestAnUpdateReachesTheSubscribersOfTheResourceAndOfWhatContainsIt(t *testing.T) {
	p := newPool(t, Options{}, binding(new(fakeConn)))
	var told []string
	for _, uri := range []string{"f:/a", "f:/a/", "f:/a/b", "f:/a/b/c", "f:/ab", "f:/a/bc"} {
		subscriber := &Subscriber{Notify: func(*wire.Message) { told = append(told, uri) }}
		if err := p.Subscribe(t.Context(), subscriber, uri); err != nil {
			t.Fatal(err)
		}
	}
	p.Relay(serverS, &wire.Message{Method: "notifications/resources/updated", Params: wire.Object{}.With("uri", wire.Quote("f:/a/b"))})
	slices.Sort(told)
	if want := []string{"f:/a", "f:/a/", "f:/a/b"}; !slices.Equal(told, want) {
		t.Errorf("the subscribers of %q were told, want %q", told, want)
	}
}
