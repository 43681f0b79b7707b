package control

// SecurityReport is the result of a security audit.
type SecurityReport struct {
	Summary SecuritySummary `json:"summary"`
	// Findings are sorted with the most severe first.
	Findings []SecurityFinding `json:"findings"`
}

// SecuritySummary counts findings by severity.
type SecuritySummary struct {
	Critical int `json:"critical"`
	Warn     int `json:"warn"`
	Info     int `json:"info"`
}

// SecurityFinding is one weakness. It never quotes a secret.
type SecurityFinding struct {
	// CheckID names the check that found the weakness. It is stable, so programs can match on it.
	CheckID     string   `json:"checkId"`
	Severity    Severity `json:"severity"`
	Detail      string   `json:"detail"`
	Remediation string   `json:"remediation"`
}

// Severity says how soon a security finding needs attention.
type Severity string

const (
	// SeverityCritical marks a weakness that lets someone else call tools, read secrets or run commands.
	SeverityCritical Severity = "critical"
	// SeverityWarn marks a safeguard that is missing.
	SeverityWarn Severity = "warn"
	// SeverityInfo marks something that is worth knowing, and may well be intended.
	SeverityInfo Severity = "info"
)
