package secrets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// execProtocolVersion is the version of OpenClaw's protocol for exec providers.
const execProtocolVersion = 1

// printableErrorCodes are the codes of a program that may be shown. Any other text of it could quote a secret.
var printableErrorCodes = []string{"NOT_FOUND", "AMBIGUOUS_DUPLICATE_KEY"}

// execRequest is the stdin of an exec provider.
type execRequest struct {
	ProtocolVersion int      `json:"protocolVersion"`
	Provider        string   `json:"provider"`
	IDs             []string `json:"ids"`
}

// execResponse is the stdout of an exec provider. Its maps are keyed by id.
type execResponse struct {
	ProtocolVersion int                       `json:"protocolVersion"`
	Values          map[string]jsontext.Value `json:"values"`
	Errors          map[string]jsontext.Value `json:"errors"`
}

// askProgram runs the program of an exec provider, and returns its answer for id.
func (r Resolver) askProgram(ctx context.Context, provider *spec.SecretProvider, id string) (string, error) {
	if err := checkProgram(provider); err != nil {
		return "", err
	}
	request, err := json.Marshal(execRequest{
		ProtocolVersion: execProtocolVersion,
		Provider:        provider.Name,
		IDs:             []string{id},
	})
	if err != nil {
		return "", err
	}
	out, err := program{
		path:       provider.Path,
		args:       provider.Args,
		env:        r.providerEnviron(provider),
		dir:        filepath.Dir(provider.Path),
		stdin:      bytes.NewReader(request),
		timeout:    milliseconds(provider.TimeoutMs),
		maxSilence: milliseconds(provider.NoOutputTimeoutMs),
		maxBytes:   provider.MaxBytes,
	}.output(ctx)
	if err != nil {
		return "", err
	}

	answer := jsontext.Value(bytes.TrimSpace(out))
	switch {
	case provider.JSONOnly, isResponse(answer):
		return valueInResponse(answer, id, provider.JSONOnly)
	case answer.IsValid() && answer.Kind() == '"':
		return decodeSecret(answer)
	}
	return string(answer), nil
}

// isResponse reports whether a program's output is meant as an execResponse.
// Any other object is a secret in its own right, such as the key of a service account.
func isResponse(answer jsontext.Value) bool {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(answer, &members, jsontext.AllowDuplicateNames(true)); err != nil {
		return false
	}
	return members["protocolVersion"] != nil || members["values"] != nil || members["errors"] != nil
}

// checkProgram returns an error unless a provider's program lies in a trusted folder, and only this user can change it.
func checkProgram(provider *spec.SecretProvider) error {
	holdsProgram := func(folder string) bool {
		relative, err := filepath.Rel(folder, provider.Path)
		return err == nil && filepath.IsLocal(relative)
	}
	if len(provider.TrustedDirs) > 0 && !slices.ContainsFunc(provider.TrustedDirs, holdsProgram) {
		return fmt.Errorf("%s is outside trustedDirs; move it, or add its folder", provider.Path)
	}
	info, err := os.Lstat(provider.Path)
	if err != nil {
		return fmt.Errorf("%w; install the program, or correct command", err)
	}
	const othersWrite = 0o022
	return checkOwnFile(provider.Path, info, othersWrite, "chmod go-w")
}

// providerEnviron returns the environment of a provider's program. It is never nil, since nil would inherit ours.
func (r Resolver) providerEnviron(provider *spec.SecretProvider) []string {
	env := []string{}
	for _, name := range provider.PassEnv {
		if value := cmp.Or(os.Getenv(name), r.Env[name]); value != "" {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range provider.Env {
		env = append(env, name+"="+value)
	}
	return env
}

func valueInResponse(answer jsontext.Value, id string, jsonOnly bool) (string, error) {
	var response execResponse
	if err := json.Unmarshal(answer, &response); err != nil || response.ProtocolVersion != execProtocolVersion {
		remedy := "correct it, or have it print the secret as a JSON string"
		if jsonOnly {
			remedy = "if it prints the bare secret, set jsonOnly to false"
		}
		return "", fmt.Errorf(`the program did not print {"protocolVersion": 1, "values": {...}}; %s`, remedy)
	}
	if failure, failed := response.Errors[id]; failed {
		code, _ := decodeSecret(childOf(failure, "code"))
		if !slices.Contains(printableErrorCodes, code) {
			code = "an error"
		}
		return "", fmt.Errorf("the program reported %s; check the id, or run it yourself to see why", code)
	}
	value, found := response.Values[id]
	if !found {
		return "", errors.New("the program gave no value; check the id")
	}
	return decodeSecret(value)
}
