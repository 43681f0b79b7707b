package oauth

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// The error codes of an issuer that change what happens next.
const (
	invalidGrant       = "invalid_grant"
	invalidClient      = "invalid_client"
	unauthorizedClient = "unauthorized_client"
	invalidRequest     = "invalid_request"
	invalidScope       = "invalid_scope"
	invalidTarget      = "invalid_target"
	// unspecified is our own code for a refusal that has only a message.
	unspecified = "refused"
)

// outageCodes are the error codes that report an outage. Slack sends the last five, with status 200.
var outageCodes = []string{
	"temporarily_unavailable", "server_error", "slow_down",
	"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited",
}

// standardCodes translates the error codes of Slack, Supabase and GitHub.
var standardCodes = map[string]string{
	"invalid_refresh_token":        invalidGrant,
	"bad_refresh_token":            invalidGrant,
	"refresh_token_not_found":      invalidGrant,
	"refresh_token_already_used":   invalidGrant,
	"invalid_client_id":            invalidClient,
	"bad_client_secret":            invalidClient,
	"incorrect_client_credentials": invalidClient,
}

// refusalStatuses are those with which a message that has no error code counts as a refusal. Status 403 is not among
// them, since it often comes from a firewall.
var refusalStatuses = []int{
	http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusUnprocessableEntity,
}

// issuerError is an issuer's explicit refusal, as opposed to an outage.
type issuerError struct {
	code        string
	description string
}

func (e *issuerError) Error() string {
	answer := e.code
	if e.description != "" {
		answer += ": " + e.description
	}
	text := "the issuer answered " + quote(answer)
	switch e.code {
	case invalidScope:
		return text + "; set oauth.scope to scopes that it allows"
	case invalidTarget:
		return text + "; set oauth.resource to the value that it expects, or to false"
	}
	return text
}

// kind returns the standard code for the refusal.
func (e *issuerError) kind() string { return cmp.Or(standardCodes[e.code], e.code) }

// isRefusal reports whether err is a refusal of one of the given kinds, or of any kind if none is given.
func isRefusal(err error, kinds ...string) bool {
	refused, ok := errors.AsType[*issuerError](err)
	return ok && (len(kinds) == 0 || slices.Contains(kinds, refused.kind()))
}

// errorResponse is an issuer's error, in the standard fields or in those that Supabase uses.
type errorResponse struct {
	Error       looseText `json:"error"`
	Description looseText `json:"error_description"`
	ErrorCode   looseText `json:"error_code"`
	Message     looseText `json:"message"`
	Msg         looseText `json:"msg"`
}

// looseText is a JSON string. A value of any other type counts as empty, instead of spoiling the whole answer.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	var text string
	parseJSON(data, &text)
	*t = looseText(text)
	return nil
}

// readAnswer returns the JSON with which an issuer accepted a request. A refusal becomes an *issuerError, whatever its
// status, and the scrubber takes the request's secrets out of it. Any other error may be temporary.
func readAnswer(resp *http.Response, scrubber *redact.Scrubber) ([]byte, error) {
	if isTransientStatus(resp.StatusCode) {
		return nil, statusError(resp)
	}
	data, err := readBody(resp)
	if err != nil {
		return nil, err
	}
	data = formAsJSON(data)
	var failure errorResponse
	parseJSON(data, &failure)
	code := string(failure.Error)
	description := string(cmp.Or(failure.Description, failure.Message, failure.Msg))
	if code == "" && description != "" && slices.Contains(refusalStatuses, resp.StatusCode) {
		code = cmp.Or(string(failure.ErrorCode), unspecified)
	}
	switch {
	case code == "" && isSuccessStatus(resp.StatusCode):
		return data, nil
	case code == "" || slices.Contains(outageCodes, code):
		return nil, statusError(resp)
	}
	return nil, &issuerError{code: scrubber.String(code), description: scrubber.String(description)}
}

// formAsJSON restates a form, with which some issuers answer, as a JSON object. It returns other data unchanged.
func formAsJSON(data []byte) []byte {
	text := strings.TrimSpace(string(data))
	form, err := url.ParseQuery(text)
	if err != nil || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "<") {
		return data
	}
	fields := make(map[string]string, len(form))
	for name := range form {
		fields[name] = form.Get(name)
	}
	if object, err := json.Marshal(fields); err == nil {
		return object
	}
	return data
}
