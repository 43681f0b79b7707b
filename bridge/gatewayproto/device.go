package gatewayproto

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets/lockfile"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

// MaxClockSkew bounds the distance between a proof's time and the Gateway's clock.
const MaxClockSkew = 2 * time.Minute

const (
	deviceFile   = "device.json"
	deviceFormat = 1
)

// DeviceProof shows that a client holds a device key. It is bound to one Challenge.
type DeviceProof struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

// Device is the identity by which a Gateway recognises a paired client.
type Device struct {
	Seed [ed25519.SeedSize]byte `json:"seed"`
}

// NewDevice returns a fresh identity.
func NewDevice() Device {
	var device Device
	_, _ = rand.Read(device.Seed[:])
	return device
}

// LoadDevice returns the identity kept in dir. Of several processes that find none, one makes it for all.
func LoadDevice(dir statedir.Dir) (Device, error) {
	device, err := statedir.Load[Device](dir, deviceFile, deviceFormat)
	if !errors.Is(err, os.ErrNotExist) {
		return device, err
	}
	unlock, err := lockfile.Lock(context.Background(), dir, deviceFile)
	if err != nil {
		return device, err
	}
	defer unlock()
	if device, err = statedir.Load[Device](dir, deviceFile, deviceFormat); !errors.Is(err, os.ErrNotExist) {
		return device, err
	}
	device = NewDevice()
	return device, statedir.Save(dir, deviceFile, deviceFormat, device)
}

// Sign adds the device's proof to params, which must otherwise be complete.
func (d Device) Sign(params *ConnectParams, challenge Challenge) {
	key := ed25519.NewKeyFromSeed(d.Seed[:])
	public := key[ed25519.SeedSize:]
	params.Device = &DeviceProof{
		ID: deviceID(public), PublicKey: base64.RawURLEncoding.EncodeToString(public),
		SignedAt: challenge.TS, Nonce: challenge.Nonce,
	}
	v3, _ := params.signedTexts()
	params.Device.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, v3))
}

// VerifyDevice checks the proof in p, if there is one, against the nonce that the Gateway sent.
func (p *ConnectParams) VerifyDevice(nonce string, now time.Time) *Error {
	proof := p.Device
	switch {
	case proof == nil:
		return nil
	case proof.Nonce != nonce:
		return Invalid(NonceMismatch, "the device signed another challenge")
	case now.Sub(time.UnixMilli(proof.SignedAt)).Abs() > MaxClockSkew:
		return Invalid(SignatureExpired, "the device signature is out of date; check the clock")
	}
	public, keyErr := base64.RawURLEncoding.DecodeString(proof.PublicKey)
	signature, signatureErr := base64.RawURLEncoding.DecodeString(proof.Signature)
	v3, v2 := p.signedTexts()
	if keyErr != nil || signatureErr != nil || len(public) != ed25519.PublicKeySize || proof.ID != deviceID(public) ||
		!ed25519.Verify(public, v3, signature) && !ed25519.Verify(public, v2, signature) {
		return Invalid(SignatureInvalid, "the device signature is not valid")
	}
	return nil
}

// signedTexts returns the two forms of text that a proof may cover.
func (p *ConnectParams) signedTexts() (v3, v2 []byte) {
	common := strings.Join([]string{
		p.Device.ID, p.Client.ID, p.Client.Mode, p.Role, strings.Join(p.Scopes, ","),
		strconv.FormatInt(p.Device.SignedAt, 10), cmp.Or(p.Auth.Token, p.Auth.DeviceToken), p.Device.Nonce,
	}, "|")
	host := strings.ToLower(strings.TrimSpace(p.Client.Platform) + "|" + strings.TrimSpace(p.Client.DeviceFamily))
	return []byte("v3|" + common + "|" + host), []byte("v2|" + common)
}

func deviceID(public []byte) string {
	sum := sha256.Sum256(public)
	return hex.EncodeToString(sum[:])
}
