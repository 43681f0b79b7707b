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

// MaxClockSkew limits the difference between a proof's time and the Gateway's clock.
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

// LoadDevice returns the identity that is stored in dir, and creates it on first use.
// Processes that start at the same time all get the same identity.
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
	// Another process may have created the file while we waited for the lock.
	device, err = statedir.Load[Device](dir, deviceFile, deviceFormat)
	if !errors.Is(err, os.ErrNotExist) {
		return device, err
	}
	device = NewDevice()
	return device, statedir.Save(dir, deviceFile, deviceFormat, device)
}

// Sign adds the device's proof to params, which must otherwise be complete.
func (d Device) Sign(params *ConnectParams, challenge Challenge) {
	key := ed25519.NewKeyFromSeed(d.Seed[:])
	// The second half of a private key is its public key.
	publicKey := key[ed25519.SeedSize:]
	params.Device = &DeviceProof{
		ID:        deviceID(publicKey),
		PublicKey: base64.RawURLEncoding.EncodeToString(publicKey),
		SignedAt:  challenge.TS,
		Nonce:     challenge.Nonce,
	}
	signature := ed25519.Sign(key, params.signedTextV3())
	params.Device.Signature = base64.RawURLEncoding.EncodeToString(signature)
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
	case !p.hasValidSignature():
		return Invalid(SignatureInvalid, "the device signature is not valid")
	}
	return nil
}

// hasValidSignature reports whether the proof's key belongs to its device ID, and has signed either form of the text.
func (p *ConnectParams) hasValidSignature() bool {
	publicKey, err := base64.RawURLEncoding.DecodeString(p.Device.PublicKey)
	if err != nil || len(publicKey) != ed25519.PublicKeySize || p.Device.ID != deviceID(publicKey) {
		return false
	}
	signature, err := base64.RawURLEncoding.DecodeString(p.Device.Signature)
	if err != nil {
		return false
	}
	return ed25519.Verify(publicKey, p.signedTextV3(), signature) ||
		ed25519.Verify(publicKey, p.signedTextV2(), signature)
}

// signedTextV3 returns the text that a proof signs. It adds the platform and device family to the older form.
func (p *ConnectParams) signedTextV3() []byte {
	platform := strings.ToLower(strings.TrimSpace(p.Client.Platform))
	family := strings.ToLower(strings.TrimSpace(p.Client.DeviceFamily))
	return []byte("v3|" + p.signedFields() + "|" + platform + "|" + family)
}

// signedTextV2 returns the older form of the text, which is still accepted.
func (p *ConnectParams) signedTextV2() []byte {
	return []byte("v2|" + p.signedFields())
}

// signedFields returns the part that both forms of the text share.
func (p *ConnectParams) signedFields() string {
	fields := []string{
		p.Device.ID,
		p.Client.ID,
		p.Client.Mode,
		p.Role,
		strings.Join(p.Scopes, ","),
		strconv.FormatInt(p.Device.SignedAt, 10),
		cmp.Or(p.Auth.Token, p.Auth.DeviceToken),
		p.Device.Nonce,
	}
	return strings.Join(fields, "|")
}

func deviceID(publicKey []byte) string {
	sum := sha256.Sum256(publicKey)
	return hex.EncodeToString(sum[:])
}
