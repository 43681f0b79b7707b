package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
)

// tokenLifetime is short enough that refreshes happen during a load.
const tokenLifetime = 4 * time.Second

// oauthServer is a server that demands the tokens of its own issuer. Both run in this process.
type oauthServer struct {
	issuer *issuer.Issuer
	web    *httptest.Server
}

func startOAuthServer(journal string) *oauthServer {
	auth := issuer.Start(issuer.Options{Lifetime: tokenLifetime})
	server := faulty.New(faulty.Options{
		Only:     strings.Split(baseTools, ","),
		Fillers:  195,
		Journal:  journal,
		NoStream: true,
	})
	return &oauthServer{issuer: auth, web: httptest.NewServer(auth.Protect(server))}
}

func (o *oauthServer) close() {
	o.web.CloseClientConnections()
	o.web.Close()
	o.issuer.Close()
}

func (o *oauthServer) entry() harness.Entry {
	return harness.Entry{URL: o.web.URL + "/mcp", Transport: "streamable-http", More: `{"auth":"oauth"}`}
}

// login does what a user with no browser does.
func (o *oauthServer) login(g *gateway, server string) error {
	printed, err := g.controller.CLI("mcp", "login", server)
	if err != nil {
		return err
	}
	link := regexp.MustCompile(regexp.QuoteMeta(o.issuer.URL) + `/\S+\?\S+`).FindString(printed)
	if link == "" {
		return errors.New("mcp login printed no URL: " + printed)
	}
	redirect, err := o.issuer.Approve(link)
	if err == nil {
		_, err = g.controller.CLI("mcp", "login", server, "--code", redirect)
	}
	return err
}

func (o *oauthServer) judge() error {
	stats := o.issuer.Stats()
	return errors.Join(
		check("token refreshes", fmt.Sprint(stats.Refreshes), stats.Refreshes > 0),
		none("refresh tokens spent twice", stats.Reuses),
	)
}

func overOAuth(b *bench, _ *subject) ([]figure, error) {
	server := startOAuthServer("")
	defer server.close()
	servers := harness.Servers{mainServer: server.entry()}
	g, err := b.startShared(servers, defaultPolicy)
	if err != nil {
		return nil, err
	}
	if err := server.login(g, mainServer); err != nil {
		g.close()
		return nil, err
	}
	return g.use(servers, b.loading(echo(nil, 32, ""), throughput))
}
