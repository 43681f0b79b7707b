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

type outbound struct {
	ID         string `json:"id"`
	SessionKey string `json:"sessionKey"`
	To         string `json:"to"`
	Thread     string `json:"thread,omitempty"`
	Text       string `json:"text"`
}

// Deliver POSTs a reply to the configured URL, once, following no redirect. Its errors leave out the URL's path and query.
func (c *Channel) Deliver(ctx context.Context, reply sessions.Reply) error {
	current := c.settings.Load()
	switch {
	case current == nil || current.url == "":
		return errors.New("the reply was not sent: set channels.webhook.url and channels.webhook.secret")
	case !current.allows(reply.Route.To):
		return errors.New("the reply was not sent: its recipient is no longer in channels.webhook.allowFrom")
	}
	body := wire.Encode(outbound{ID: reply.ID, SessionKey: reply.SessionKey, To: reply.Route.To, Thread: reply.Route.Thread, Text: reply.Text})
	ctx, cancel := context.WithTimeout(ctx, DeliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, current.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the reply was not sent: channels.webhook.url is not a URL")
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte(current.secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(TimestampHeader, timestamp)
	request.Header.Set(SignatureHeader, "sha256="+hex.EncodeToString(mac.Sum(nil)))
	// A kept connection may have been closed by the receiver, and then nobody could tell whether the reply arrived.
	request.Close = true

	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return deliveryError(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the reply was not accepted: channels.webhook.url answered with status %d", response.StatusCode)
	}
	return nil
}

func deliveryError(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return fmt.Errorf("the reply was not sent: cannot reach channels.webhook.url: %w", err)
	}
	return fmt.Errorf("channels.webhook.url did not confirm the reply, which may have arrived: %w", err)
}
