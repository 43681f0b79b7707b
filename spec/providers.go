package spec

// The limits of a SecretProvider, which are OpenClaw's.
const (
	DefaultProviderTimeoutMs = 5000
	MaxProviderTimeoutMs     = 120_000
	DefaultProviderBytes     = 1 << 20
	MaxProviderBytes         = 20 << 20
)

// Secrets is the secrets section.
type Secrets struct {
	// Providers is keyed by name.
	Providers map[string]*SecretProvider
	// Defaults names the provider of a reference that names none.
	Defaults map[SecretSource]string
	// Faulty means that it is unknown which providers there are.
	Faulty bool
}

// SecretProvider is a member of secrets.providers.
type SecretProvider struct {
	Name   string       `json:"name"`
	Source SecretSource `json:"source"`
	// Unusable says why no reference can use the provider. It is empty if one can.
	Unusable string `json:"-"`

	// Allowlist holds the variables that an env provider gives out. Nil means all.
	Allowlist []string `json:"-"`

	// Path is the absolute path of a file provider's file, or of an exec provider's program.
	Path      string `json:"path,omitempty"`
	TimeoutMs int    `json:"timeoutMs,omitzero"`
	// MaxBytes limits the file, or the program's output.
	MaxBytes int `json:"maxBytes,omitzero"`

	// SingleValue means that the file is one secret, and not a JSON object.
	SingleValue bool `json:"singleValue,omitzero"`

	Args []string `json:"args,omitempty"`
	// NoOutputTimeoutMs is zero if only TimeoutMs applies.
	NoOutputTimeoutMs int `json:"noOutputTimeoutMs,omitzero"`
	// JSONOnly refuses a program that prints the bare secret.
	JSONOnly bool `json:"jsonOnly,omitzero"`
	// Env and the variables that PassEnv names are the whole environment of the program.
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"passEnv,omitempty"`
	// TrustedDirs, if there are any, are the folders in which the program must lie.
	TrustedDirs []string `json:"trustedDirs,omitempty"`
}
