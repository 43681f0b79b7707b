package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets/lockfile"
)

// RevokeTimeout limits the revocation of one credential, which is gone from the store by then.
const RevokeTimeout = 10 * time.Second

// Logout is the outcome of a logout.
type Logout struct {
	// Cleared says that something was stored.
	Cleared bool
	// Revoked says that the issuer confirmed the end of the tokens.
	Revoked bool
	// RevokeErr is why it did not, where it offers revocation.
	RevokeErr error
	// Borrowed says that OpenClaw's own store still has a token for the server's profile.
	Borrowed bool
}

// Logout deletes a server's credentials, for every URL that it has had, the profile
// that it names and the given unused logins; and then revokes their tokens. It waits for a
// refresh that is under way, so nothing brings them back. A removed server has only its Name.
func (s Store) Logout(ctx context.Context, server Server, unused ...Unused) (Logout, error) {
	var (
		result  Logout
		removed []*record
	)
	files, err := s.recordsOf(server)
	if err != nil {
		return result, err
	}
	for _, login := range unused {
		if !slices.Contains(files, login.file) {
			files = append(files, login.file)
		}
	}
	for _, file := range files {
		rec, err := slot{dir: s.State, file: file, server: server.Name}.take(ctx)
		if err != nil {
			return result, err
		}
		removed = append(removed, rec)
	}
	for _, rec := range removed {
		revoked, err := server.revoke(ctx, rec.Session)
		result = Logout{Cleared: true, Revoked: result.Revoked || revoked, RevokeErr: errors.Join(result.RevokeErr, err)}
		// Only a revocation shows that the issuer still knows a registered client.
		// One that it has forgotten would fail every later login, in the browser.
		if !revoked {
			if err := s.forgetClients(ctx, rec); err != nil {
				return result, err
			}
		}
	}
	result.Borrowed = s.borrow(server.Config).Access != ""
	return result, nil
}

func (s Store) forgetClients(ctx context.Context, rec *record) (err error) {
	if rec.Session != nil {
		err = s.forgetClient(ctx, rec.Session.Client)
	}
	if rec.Pending != nil {
		err = errors.Join(err, s.forgetClient(ctx, rec.Pending.Session.Client))
	}
	return err
}

// recordsOf lists the stored records that a logout removes.
func (s Store) recordsOf(server Server) ([]string, error) {
	entries, err := os.ReadDir(s.State.Path(folder))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		own := strings.HasPrefix(name, serverPrefix(server.Name)) && strings.HasSuffix(name, ".json")
		if own || folder+name == recordFile(server.Name, server.URL, server.Config) {
			files = append(files, folder+name)
		}
	}
	return files, nil
}

// take deletes the record, even a damaged one, and returns what could be read of it.
func (s slot) take(ctx context.Context) (*record, error) {
	unlock, err := lockfile.Lock(ctx, s.dir, s.file)
	if err != nil {
		return nil, err
	}
	defer unlock()
	rec, err := s.load()
	if err != nil {
		rec = new(record)
	}
	return rec, s.dir.Remove(s.file)
}

// revoke ends a session's tokens (RFC 7009). It reports false if there is none, or no way to.
func (s Server) revoke(ctx context.Context, old *session) (bool, error) {
	if old == nil || old.Token.Access == "" || old.Authority.RevocationURL == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, RevokeTimeout)
	defer cancel()
	cfg := old.Config
	if old.serves(s.Config) {
		cfg = s.Config // Its secret may be newer.
	}
	s.URL = cmp.Or(s.URL, old.Authority.Resource)
	a, err := newAgent(ctx, s, cfg)
	if err != nil {
		return false, err
	}
	if old.Token.Refresh == "" {
		err = a.revokeToken(ctx, old, "access_token", old.Token.Access)
	} else if err = a.revokeToken(ctx, old, "refresh_token", old.Token.Refresh); err == nil {
		// Many issuers cannot revoke an access token, and others just have.
		_ = a.revokeToken(ctx, old, "access_token", old.Token.Access)
	}
	return err == nil, err
}

func (a *agent) revokeToken(ctx context.Context, s *session, kind, value string) error {
	by, err := a.prove(s)
	if err != nil {
		return err
	}
	form := url.Values{"token": {value}, "token_type_hint": {kind}}
	by.addTo(form)
	shape := http.Request{Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
	if by.basic {
		shape.SetBasicAuth(url.QueryEscape(by.id), url.QueryEscape(by.secret))
	}
	resp, err := a.send(ctx, http.MethodPost, s.Authority.RevocationURL, form.Encode(), shape.Header)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return statusError(resp)
	}
	return nil
}
