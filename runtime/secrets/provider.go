package secrets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// askProvider returns the secret that a file or exec provider has under id.
func (r Resolver) askProvider(ctx context.Context, provider *spec.SecretProvider, id string) (string, error) {
	ask := r.askProgram
	if provider.Source == spec.FromFile {
		ask = askFile
	}
	text, err := ask(ctx, provider, id)
	if err == nil && strings.TrimSpace(text) == "" {
		return "", errEmpty
	}
	return text, err
}

// decodeSecret returns the text of a JSON string. Its error leaves out that of the decoder, which may quote the value.
func decodeSecret(value jsontext.Value) (string, error) {
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return "", errors.New("the value is not a string; put it in quotes")
	}
	return text, nil
}

// checkOwnFile returns an error unless a file is a regular one of this user, with none of the forbidden permissions.
func checkOwnFile(path string, info os.FileInfo, forbidden os.FileMode, remedy string) error {
	stat, hasStat := info.Sys().(*syscall.Stat_t)
	switch {
	case info.Mode()&os.ModeSymlink != 0:
		return fmt.Errorf("%s is a symbolic link; give its real path", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; correct the path", path)
	case !hasStat || int(stat.Uid) != os.Getuid():
		return fmt.Errorf("%s belongs to another user; run: chown %d %s", path, os.Getuid(), path)
	case info.Mode().Perm()&forbidden != 0:
		return fmt.Errorf("the permissions of %s are too open; run: %s %s", path, remedy, path)
	}
	return nil
}

func milliseconds(count int) time.Duration { return time.Duration(count) * time.Millisecond }
