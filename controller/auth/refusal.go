package auth

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Refusal is an HTTP error in the gateway's one shape.
type Refusal struct {
	Status int
	// Type is for programs, and Message for people.
	Type, Message string
	// RetryAfter, if positive, is sent as Retry-After in whole seconds.
	RetryAfter time.Duration
}

// Write sends {ok:false,error:{type,message}}. Headers already set on w are kept.
func (r *Refusal) Write(w http.ResponseWriter) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	h := w.Header()
	h.Set("Content-Type", "application/json; charset=utf-8")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	if r.Status == http.StatusUnauthorized {
		h.Set("WWW-Authenticate", `Bearer realm="openclaw"`)
	}
	if r.RetryAfter > 0 {
		h.Set("Retry-After", strconv.FormatInt(int64((r.RetryAfter+time.Second-1)/time.Second), 10))
	}
	w.WriteHeader(r.Status)
	// A failed write means that the client has gone.
	_ = json.MarshalWrite(w, struct {
		OK    bool   `json:"ok"`
		Error detail `json:"error"`
	}{Error: detail{r.Type, r.Message}}, jsontext.AllowInvalidUTF8(true))
}

func unauthorized(message string) *Refusal {
	return &Refusal{Status: http.StatusUnauthorized, Type: "unauthorized", Message: message}
}

func forbidden(message string) *Refusal {
	return &Refusal{Status: http.StatusForbidden, Type: "forbidden", Message: message}
}

func rateLimited(wait time.Duration) *Refusal {
	return &Refusal{
		Status: http.StatusTooManyRequests, Type: "rate_limited", RetryAfter: wait,
		Message: "too many failed attempts to authenticate; try again later",
	}
}
