package load

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// section describes a part of the main file that is valid, or stays as it was, as a whole.
type section[T any] struct {
	path string
	read func(*reader, *document.Node) T
	// of finds the section in a Config, if it is kept there.
	of func(*spec.Config) *T
	// closed stands in for a faulty section with no last good form.
	closed T
	// part is what the section belongs to, if it is one that cannot simply be off.
	part spec.Parts
}

// load reads the section into the Config, and returns it.
func (s section[T]) load(l *loader, root *document.Node) T {
	value := s.value(l, root)
	if s.of != nil {
		*s.of(l.cfg) = value
	}
	return value
}

func (s section[T]) value(l *loader, root *document.Node) (value T) {
	path := strings.Split(s.path, ".")
	n := root.Get(path...)
	l.reading = s.part
	l.cfg.Sections[s.path] = n.JSON()
	reachable := l.check(root, nil, func(r *reader) { r.reach(root, path) })
	if l.check(n, path, func(r *reader) { value = s.read(r, n) }) && reachable {
		if root != nil && l.next != nil {
			put(&l.remember(l.src.Config).Sections, s.path, newFragment(n))
		}
		return value
	}
	if last, ok := l.previous.record(l.src.Config).Sections[s.path]; ok {
		put(&l.remember(l.src.Config).Sections, s.path, last)
		l.cfg.Sections[s.path] = last.Value
		n, err := last.node()
		r := reader{root: n, env: l.cfg.Env}
		if value = s.read(&r, n); err == nil && len(r.problems) == 0 {
			return value
		}
		if inForce := l.previous.inForce; inForce != nil && inForce.Unusable&s.part == 0 && s.of != nil {
			return *s.of(inForce)
		}
	}
	l.cfg.Unusable |= s.part
	return s.closed
}

// reach makes a fault of whatever would make the section at path look absent by mistake.
func (r *reader) reach(root *document.Node, path []string) {
	r.topKey(root, path[0])
	for depth := 1; depth < len(path); depth++ {
		if parent := root.Get(path[:depth]...); !parent.Absent() {
			r.open(parent, path[depth])
		}
	}
}

// topKey makes a fault of a slip for a top-level key. OpenClaw has sections whose names are close to ours.
func (r *reader) topKey(root *document.Node, key string) {
	if root == nil {
		return
	}
	for _, member := range root.Children {
		if member.Key != key && !slices.Contains([]string{"acp", "servers", "comment", "comments"}, member.Key) {
			r.misspelt(member, []string{key})
		}
	}
}

// readSections fills everything of the Config but its servers, and returns the rules for plugins.
func (l *loader) readSections(root *document.Node) pluginRules {
	section[time.Duration]{
		path: "mcp.sessionIdleTtlMs", closed: spec.DefaultSessionIdleTTL,
		read: func(r *reader, n *document.Node) time.Duration { return r.idleTime(n, spec.DefaultSessionIdleTTL) },
		of:   func(c *spec.Config) *time.Duration { return &c.SessionIdleTTL },
	}.load(l, root)
	section[spec.Apps]{path: "mcp.apps", read: (*reader).apps, of: func(c *spec.Config) *spec.Apps { return &c.Apps }}.load(l, root)
	section[*spec.Webhook]{path: "channels.webhook", read: (*reader).webhook, of: func(c *spec.Config) **spec.Webhook { return &c.Webhook }}.load(l, root)
	section[[]string]{path: "commands.ownerAllowFrom", read: (*reader).ids, of: func(c *spec.Config) *[]string { return &c.OwnerAllowFrom }}.load(l, root)
	l.readGateway(root)
	l.readPolicy(root)
	return section[pluginRules]{path: "plugins", read: (*reader).plugins}.load(l, root)
}

func (r *reader) apps(n *document.Node) spec.Apps {
	if n.Absent() || !r.closed(n, "enabled", "sandboxOrigin", "sandboxPort") {
		return spec.Apps{}
	}
	apps := spec.Apps{
		Enabled:       r.boolean(n.Get("enabled"), false),
		SandboxOrigin: strings.TrimSuffix(r.httpURL(n.Get("sandboxOrigin")), "/"),
		SandboxPort:   r.integer(n.Get("sandboxPort"), 1, maxPort, 0),
	}
	if origin, err := url.Parse(apps.SandboxOrigin); err == nil && origin.Host != "" && !strings.EqualFold(apps.SandboxOrigin, origin.Scheme+"://"+origin.Host) {
		r.fail(n.Get("sandboxOrigin"), "expected an origin", "keep only the scheme, host and port")
	}
	return apps
}

func (r *reader) webhook(n *document.Node) *spec.Webhook {
	if n.Absent() || !r.open(n, "enabled", "secret", "url", "allowFrom") || !r.boolean(n.Get("enabled"), true) {
		return nil
	}
	webhook := &spec.Webhook{Secret: r.value(n.Get("secret")), URL: r.httpURL(n.Get("url")), AllowFrom: r.ids(n.Get("allowFrom"))}
	if webhook.Secret.IsZero() {
		r.fail(n, "the channel has no secret", "add secret, and give the same value to the sender")
	}
	return webhook
}
