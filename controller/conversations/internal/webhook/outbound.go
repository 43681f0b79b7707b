package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/sessions"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// DeliveryTimeout bounds the wait for the receiver's answer.
const DeliveryTimeout = 10 * time.Second

// The headers of a reply. The signature is "sha256=" and the HMAC, in hex, of the timestamp, a dot and the body.
const (
	TimestampHeader = "X-Openclaw-Timestamp"
	SignatureHeader = "X-Openclaw-Signature"
)

// outbound is the body of a reply.
type outbound struct {
	ID         string `json:"id"`
	SessionKey string `json:"sessionKey"`
	To         string `json:"to"`
	Thread     string `json:"thread,omitempty"`
	Text       string `json:"text"`
}

// Deliver POSTs a reply to the configured URL. It tries once and follows no redirect.
// Its errors leave out the URL's path and query, which may hold a secret.
func (c *Channel) Deliver(ctx context.Context, reply sessions.Reply) error {
	current := c.settings.Load()
	if current == nil || current.url == "" {
		return errors.New("the reply was not sent: set channels.webhook.url and channels.webhook.secret")
	}
	if !current.allows(reply.Route.To) {
		return errors.New("the reply was not sent: its recipient is no longer in channels.webhook.allowFrom")
	}
	ctx, cancel := context.WithTimeout(ctx, DeliveryTimeout)
	defer cancel()
	request, err := current.newRequest(ctx, reply)
	if err != nil {
		return err
	}

	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return deliveryError(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the reply was not accepted: channels.webhook.url answered with status %d",
			response.StatusCode)
	}
	return nil
}

// newRequest returns the signed request that carries a reply.
func (s *settings) newRequest(ctx context.Context, reply sessions.Reply) (*http.Request, error) {
	body := wire.Encode(outbound{
		ID:         reply.ID,
		SessionKey: reply.SessionKey,
		To:         reply.Route.To,
		Thread:     reply.Route.Thread,
		Text:       reply.Text,
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the reply was not sent: channels.webhook.url is not a URL")
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(TimestampHeader, timestamp)
	request.Header.Set(SignatureHeader, sign(s.secret, timestamp, body))
	// Connections are not reused. If the receiver had closed an idle one, nobody could tell whether the reply arrived.
	request.Close = true
	return request, nil
}

// sign returns the value of SignatureHeader.
func sign(secret, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// deliveryError removes the URL from a failure, and says whether the reply may have arrived all the same.
func deliveryError(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
		return fmt.Errorf("the reply was not sent: cannot reach channels.webhook.url: %w", err)
	}
	return fmt.Errorf("channels.webhook.url did not confirm the reply, which may have arrived: %w", err)
}
