package apps

import (
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const page = "https://mcp.corp.example"

func TestOnlyPublicEncryptedOriginsEnterAPolicy(t *testing.T) {
	for declared, want := range map[string]string{
		"https://api.example.com": "https://api.example.com", "HTTPS://CDN.example.com:8443/": "https://cdn.example.com:8443",
		"wss://*.example.com": "wss://*.example.com", "example.com": "https://example.com",
		"*": "", "https:": "", "https://*": "", "https://*.com": "", "'unsafe-eval'": "", "data:": "", "http://example.com": "",
		"https://a.com; script-src *": "", "https://a.com b.com": "", "https://a.com\n": "", "https://a.com,b": "", "https://u@a.com": "",
		"https://localhost": "", "https://a.localhost": "", "https://127.0.0.1": "", "https://[::1]": "",
		"https://mcp.corp.example:444": "", "https://*.corp.example": "",
	} {
		safe, refused := Domains{Connect: []string{declared}}.filter(page)
		if got := strings.Join(safe.Connect, " "); got != want || (want == "") != slices.Contains(refused, declared) {
			t.Errorf("%q became %q, with %q refused; want %q", declared, got, refused, want)
		}
	}
	for _, count := range []int{MaxDomains, MaxDomains + 1} {
		safe, refused := Domains{Frame: slices.Repeat([]string{"a.com"}, count)}.filter(page)
		if len(safe.Frame) != MaxDomains || len(refused) != count-MaxDomains {
			t.Errorf("of %d domains, %d were kept and %d refused", count, len(safe.Frame), len(refused))
		}
	}
}

func TestNoDomainAddsADirectiveOrAKeyword(t *testing.T) {
	skeleton := func(d Domains) [3]int {
		text := d.policy(page)
		return [3]int{strings.Count(text, ";"), strings.Count(text, "'") - 2*strings.Count(text, "'none'"), strings.Count(text, ",") + strings.Count(text, "\n")}
	}
	part := rapid.SampledFrom([]string{"https://", "a", ".", "com", "*", ";", " ", "'self'", ",", "\n", ":1", "/"})
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		list := []string{strings.Join(rapid.SliceOfN(part, 1, 8).Draw(t, "parts"), "")}
		if safe, _ := (Domains{list, list, list, list}).filter(page); skeleton(safe) != skeleton(Domains{}) {
			t.Fatalf("%q gives %s", list, safe.policy(page))
		}
	})
}

func TestAResourceMustHaveTheExactTypeAndFit(t *testing.T) {
	content := func(mimeType, key, value string) string {
		return fmt.Sprintf(`{"uri":"ui://a","mimeType":%q,%q:%q}`, mimeType, key, value)
	}
	blob := func(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }
	for i, c := range []struct {
		content string
		size    int
	}{
		{content(MIMEType, "text", strings.Repeat("a", MaxHTML)), MaxHTML},
		{content(MIMEType, "text", strings.Repeat("a", MaxHTML+1)), 0},
		{content(MIMEType, "blob", blob(MaxHTML)), MaxHTML},
		{content(MIMEType, "blob", blob(MaxHTML+1)), 0},
		{content(MIMEType, "blob", "?"), 0},
		{content(MIMEType, "text", ""), 0},
		{content("text/html", "text", "a"), 0},
		{content("text/html; profile=mcp-app", "text", "a"), 0},
		{`{"uri":"ui://b","mimeType":"` + MIMEType + `","text":"a"}`, 0},
	} {
		if html, _, err := parseResource([]byte(`{"contents":[`+c.content+`]}`), "ui://a"); len(html) != c.size || (err == nil) != (c.size > 0) {
			t.Errorf("case %d: %d bytes and %v, want %d bytes", i, len(html), err, c.size)
		}
	}
}

func TestOnlyAUIResourceIsAnApp(t *testing.T) {
	for meta, want := range map[string]string{
		`{"ui":{"resourceUri":"ui://a"}}`: "ui://a", `{"ui/resourceUri":"ui://b"}`: "ui://b", `{"ui":{"resourceUri":"file:///a"}}`: "", `{"ui":7}`: "",
	} {
		if got := ResourceURI([]byte(`{"_meta":` + meta + `}`)); got != want {
			t.Errorf("%s gives %q, want %q", meta, got, want)
		}
	}
}

func TestALeaseEndsByAgeNumberOrSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all leaseStore
		add := func(id string, size int) {
			all.add(&lease{caller: policy.Caller{Principal: "me"}, view: View{ID: id, Result: make([]byte, size)}})
		}
		want := func(id string, held bool) {
			t.Helper()
			if got := all.heldBy("me", id) != nil; got != held {
				t.Errorf("lease %s held: %t, want %t", id, got, held)
			}
		}
		for i := range MaxViews {
			add(strconv.Itoa(i), 0)
		}
		want("0", true)
		add("large", MaxLeasedBytes)
		want("0", false)
		want("1", true)
		add("last", 1)
		want("large", false)
		if all.heldBy("another", "last") != nil {
			t.Error("another principal holds the lease")
		}
		time.Sleep(LeaseTime - time.Second)
		want("last", true)
		time.Sleep(2 * time.Second)
		want("last", false)
	})
}

func TestARunMustFitItsLease(t *testing.T) {
	for size, fits := range map[int]bool{MaxRunBytes: true, MaxRunBytes + 1: false} {
		// A run that fits gets as far as finding the host off.
		if _, err := New(Options{}).Open(t.Context(), page, Run{Result: make([]byte, size)}); errors.Is(err, ErrOff) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestTheSandboxNeverHasThePagesOrigin(t *testing.T) {
	for _, c := range []struct{ page, configured, want string }{
		{"http://localhost:18789", "", "http://localhost:18790"},
		{"http://localhost:18790", "", ""},
		{page, "https://Apps.example:443", "https://apps.example"},
		{page, "https://MCP.corp.example:443", ""},
		{"http://a;b", "", ""},
	} {
		h := New(Options{})
		h.sandbox.settings, h.sandbox.port = spec.Apps{Enabled: true, SandboxOrigin: c.configured}, 18790
		if got, err := h.Origin(c.page); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
