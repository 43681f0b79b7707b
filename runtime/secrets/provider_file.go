package secrets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// askFile returns the whole file of a provider, or the string in it to which the JSON pointer id leads.
func askFile(ctx context.Context, provider *spec.SecretProvider, id string) (string, error) {
	timeout := milliseconds(provider.TimeoutMs)
	timedOut := fmt.Errorf("%s could not be read in %s; check its file system", provider.Path, timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	text, err := untilDone(ctx, func() (string, error) { return readPrivateFile(provider.Path, provider.MaxBytes) })
	if err != nil {
		return "", err
	}
	text = strings.TrimPrefix(text, "\ufeff")
	if provider.SingleValue {
		return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), nil
	}
	value := jsontext.Value(text)
	if value.Kind() != '{' || !value.IsValid() {
		return "", fmt.Errorf("%s is not a JSON object; correct it, or set mode to singleValue", provider.Path)
	}
	for token := range jsontext.Pointer(id).Tokens() {
		value = childOf(value, token)
	}
	if value == nil {
		return "", fmt.Errorf("%s has no such value; add it, or correct the id", provider.Path)
	}
	return decodeSecret(value)
}

// childOf returns the member or item of a JSON value that a token of a pointer names, or nil if there is none.
func childOf(parent jsontext.Value, token string) jsontext.Value {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(parent, &members); err == nil {
		return members[token]
	}
	var items []jsontext.Value
	index, err := strconv.Atoi(token)
	if err != nil || json.Unmarshal(parent, &items) != nil || index < 0 || index >= len(items) {
		return nil
	}
	return items[index]
}

// readPrivateFile reads a file that only this user can read or change, and that has no other name.
func readPrivateFile(path string, maxBytes int) (string, error) {
	// The checks apply to the open file, so that it cannot be swapped after them.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, syscall.ELOOP) {
		return "", fmt.Errorf("%s is a symbolic link; give its real path", path)
	}
	if err != nil {
		return "", fmt.Errorf("%w; create the file, and let this user read it", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	const othersReadOrWrite = 0o066
	if err := checkOwnFile(path, info, othersReadOrWrite, "chmod 600"); err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		return "", fmt.Errorf("%s has another hard link; replace it with a copy", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d bytes; raise maxBytes", path, maxBytes)
	}
	return string(data), err
}

// untilDone returns the result of read, or the cause of ctx as soon as that ends. The read then goes on unobserved.
func untilDone(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text: text, err: err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
