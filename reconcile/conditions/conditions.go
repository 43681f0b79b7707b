// Package conditions names what the controller reports about itself and each server.
package conditions

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Type is the aspect that a condition describes.
type Type string

// The conditions of a server.
const (
	// Accepted is true when the entry is valid and its secrets resolve.
	Accepted Type = "Accepted"
	// Authorized is true when credentials are usable. Only servers that need them have it.
	Authorized Type = "Authorized"
	// Connected is true when a connection is up.
	Connected Type = "Connected"
	// UpToDate is true when what serves was started from the latest entry.
	UpToDate Type = "UpToDate"
	// Ready is true when calls are being served, or would be.
	Ready Type = "Ready"
)

// The conditions of the controller.
const (
	// ConfigValid is true when every source could be read and no section is invalid.
	ConfigValid Type = "ConfigValid"
	// StateWritable is true unless the last write to the state folder failed.
	StateWritable Type = "StateWritable"
)

// Reason says why a condition has its status. Reasons are for programs, messages for people.
type Reason string

// The reasons.
const (
	Valid            Reason = "Valid"
	Invalid          Reason = "Invalid"
	SecretUnresolved Reason = "SecretUnresolved"
	Disabled         Reason = "Disabled"
	Starting         Reason = "Starting"
	Serving          Reason = "Serving"
	Idle             Reason = "Idle"
	Reconnecting     Reason = "Reconnecting"
	StartFailed      Reason = "StartFailed"
	Paused           Reason = "Paused"
	Current          Reason = "Current"
	RollingOut       Reason = "RollingOut"
	RolloutFailed    Reason = "RolloutFailed"
	LoginRequired    Reason = "LoginRequired"
	Refused          Reason = "CredentialRefused"
	WriteFailed      Reason = "WriteFailed"
)

// List holds conditions in the Kubernetes shape.
type List []metav1.Condition

// Set records a condition. Its transition time moves only when its status does.
func (l *List) Set(t Type, ok bool, reason Reason, message string, generation int64) {
	status := metav1.ConditionFalse
	if ok {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition((*[]metav1.Condition)(l), metav1.Condition{
		Type: string(t), Status: status, Reason: string(reason), Message: message, ObservedGeneration: generation,
	})
}

// Remove drops a condition.
func (l *List) Remove(t Type) { meta.RemoveStatusCondition((*[]metav1.Condition)(l), string(t)) }

// Find returns a condition, or nil.
func (l List) Find(t Type) *metav1.Condition { return meta.FindStatusCondition(l, string(t)) }

// True reports whether a condition is present and true.
func (l List) True(t Type) bool { return meta.IsStatusConditionTrue(l, string(t)) }
