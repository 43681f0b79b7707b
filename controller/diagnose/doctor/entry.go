package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// examination gathers the findings on one entry.
type examination struct {
	Patient
	Issues
	server *spec.Server
	// live is nil unless a controller knows the server.
	live *status.Live
}

func (e *examination) run(ctx context.Context) {
	if !e.server.Enabled {
		e.add(Warning, "the server is disabled; enable it with openclaw mcp configure --enable "+spec.ShellQuote(e.server.Name))
	}
	e.checkProblems()
	if e.server.Enabled {
		e.checkLaunch(ctx)
	}
	e.checkLiteralSecrets()
	if filter := e.server.Settings.Access.Filter; filter != nil && len(filter.Include)+len(filter.Exclude) == 0 && e.ok() {
		e.add(Warning, "toolFilter has neither list, so it hides nothing; fill or clear it with "+spec.Command("tools", e.server.Name))
	}
	if e.server.Enabled {
		e.checkConditions()
		e.checkProbe()
		e.checkTools()
	}
}

// holds reports whether the controller has a condition true. Its variables and PATH may differ from ours, and then count.
func (e *examination) holds(condition conditions.Type) bool {
	return e.live != nil && e.live.Conditions.True(condition)
}

func (e *examination) checkProblems() {
	for _, problem := range e.server.Problems {
		switch {
		case problem.Kind == spec.UnsetVariable && e.holds(conditions.Accepted):
		case e.server.Enabled:
			e.add(Error, problem.Error())
		default:
			e.add(Warning, problem.Error())
		}
	}
	for _, warning := range e.server.Warnings {
		e.add(Warning, warning.Error())
	}
}

func (e *examination) checkLaunch(ctx context.Context) {
	launch := e.server.Launch
	// What an invalid entry says of files may be only half read.
	if len(e.server.Problems) == 0 && !e.holds(conditions.UpToDate) {
		e.checkCommand(launch)
		e.checkFile("clientCert", launch.ClientCert)
		e.checkFile("clientKey", launch.ClientKey)
	}
	if !e.holds(conditions.Accepted) {
		e.checkReferences(ctx, launch)
	}
	if launch.OAuth != nil {
		e.checkLogin(launch)
	}
	if launch.SkipVerify {
		e.add(Warning, "sslVerify is false, so anyone on the way can pose as the server; trust its CA, then run openclaw mcp configure --ssl-verify true "+spec.ShellQuote(e.server.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(launch.Env)) {
		if process.Blocked(key) {
			e.add(Warning, "env."+key+" is dropped, since it changes what code a program loads; remove it, or set it in a wrapper script")
		}
	}
	relative := func(word string) bool { return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") }
	if launch.Cwd == "" && (relative(launch.Command) || slices.ContainsFunc(launch.Args, relative)) {
		e.add(Warning, "a relative path in command or args depends on the folder in which the controller starts; set cwd, or give the full path")
	}
}

func (e *examination) checkCommand(launch spec.Launch) {
	if launch.Transport != spec.Stdio {
		return
	}
	configured := map[string]string{}
	path, overridden := launch.Env["PATH"]
	if overridden {
		configured["PATH"] = path.Text
	}
	env, _ := process.Environment(configured)
	if _, err := process.LookPath(launch.Command, env, launch.Cwd); err != nil && path.Ref == nil {
		e.add(Error, e.scrub(err.Error()))
	}
	if info, err := os.Stat(launch.Cwd); launch.Cwd != "" && (err != nil || !info.IsDir()) {
		e.add(Error, e.scrub(fmt.Sprintf("cwd %q is not a folder; create it or correct the entry", launch.Cwd)))
	}
}

func (e *examination) checkFile(key, path string) {
	if info, err := os.Stat(path); path != "" && (err != nil || info.IsDir()) {
		e.add(Error, e.scrub(fmt.Sprintf("%s %q is not a file; put the PEM file there or correct the entry", key, path)))
	}
}

func (e *examination) scrub(text string) string {
	return redact.NewScrubber(e.server.Secrets...).String(text)
}

func (e *examination) checkReferences(ctx context.Context, launch spec.Launch) {
	resolver := secrets.Resolver{State: statedir.In(e.StateDir), Env: e.Config.Env}
	var faults []string
	for _, value := range upstream.References(launch) {
		if value.Ref.Source == spec.FromExec {
			continue
		}
		if _, err := resolver.Resolve(ctx, value); err != nil {
			faults = append(faults, err.Error())
		}
	}
	for _, fault := range slices.Sorted(slices.Values(faults)) {
		e.add(Error, fault)
	}
}

func (e *examination) checkLogin(launch spec.Launch) {
	stored := upstream.Resolver(e.StateDir).Store().Status(e.server.Name, launch.URL, *launch.OAuth)
	// The other grants fetch their own tokens.
	if launch.OAuth.Grant == spec.AuthorizationCode && (!stored.HasTokens || stored.RequiresAuthorization) && !e.holds(conditions.Authorized) {
		e.add(Warning, e.loginAdvice())
	}
	for header := range launch.Headers {
		if strings.EqualFold(header, "Authorization") {
			e.add(Warning, "the Authorization header is ignored, since the entry uses OAuth; remove one of them")
		}
	}
}

func (e *examination) checkLiteralSecrets() {
	written, _ := document.ParseJSON5("", string(e.server.Raw))
	masked, _ := document.ParseJSON5("", string(redact.JSON(e.server.Raw, redact.Mask)))
	for _, secret := range differences(written, masked) {
		path := secret.Path()
		message := load.FormatPath(path) + " holds a literal secret; move it to .env in the state folder, and write ${NAME} in its place"
		if len(path) > 0 && path[0] == "args" {
			message += ", in env if the server allows, since any user can list a process's arguments"
		}
		e.add(Warning, message)
	}
}

// differences returns the scalars of a that differ in b, a tree of the same shape.
func differences(a, b *document.Node) (found []*document.Node) {
	if a == nil || b == nil || len(a.Children) != len(b.Children) {
		return nil
	} else if a.Text != b.Text {
		return []*document.Node{a}
	}
	for i, child := range a.Children {
		found = append(found, differences(child, b.Children[i])...)
	}
	return found
}
