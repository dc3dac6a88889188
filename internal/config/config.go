// Package config reads the configuration file and the environment. The file
// and every key in it are optional, and the environment wins.
// docs/configuration.md is the reference.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Values of [PromptInjection.Mode], [Audit.Durability] and [Privacy.AgentView].
const (
	InjectionOff        = "off"
	InjectionReportOnly = "report_only"
	InjectionRedact     = "redact"

	DurabilityFlush = "flush"
	DurabilitySync  = "sync"

	ViewMasked = "masked"
	ViewPlain  = "plain"
)

const defaultAuditMaxBytes = 10 << 20

// Config is the validated configuration, with defaults filled in.
type Config struct {
	Path     string   // the file that was read, or ""
	Warnings []string // one line each, to be shown at start-up
	Given    []Given  // what the file and the environment have set

	Home         string // the state directory, absolute
	PacksDir     string // the installed packs, under Home
	WasmCacheDir string // compiled plugins and the PDF reader, under Home
	NATSURL      string // an external NATS server; "" runs the embedded one
	KeysDir      string // the services' credentials for NATSURL
	LogLevel     slog.Level
	ChromePath   string // "" searches the usual places

	HTTP            HTTP
	Serve           Serve
	Browser         Browser
	PromptInjection PromptInjection
	Policy          Policy
	Navigation      Navigation
	Audit           Audit
	Approval        Approval
	Console         Console
	Vault           Vault
	Privacy         Privacy
	Files           Files
	Extract         Extract
	HITLBridge      HITLBridge
	Skills          Skills
	Plugins         []Plugin
	PluginTrustKeys []PluginTrustKey

	Ceilings map[string]events.Limits // by caller
	Access   Access
}

// SealKeyName is the file with the keys that seal the log.
const SealKeyName = "seal.key"

// SealKeyFile is shared by every store of a state directory, so that its owner has one public key to keep.
func (c *Config) SealKeyFile() string {
	if c.NATSURL != "" {
		return filepath.Join(c.KeysDir, SealKeyName)
	}
	return filepath.Join(c.Home, SealKeyName)
}

// ArchiveDir is where trimmed events go.
func (c *Config) ArchiveDir() string {
	return cmp.Or(c.Audit.ArchiveDir, filepath.Join(c.Home, "archive"))
}

// Browser says how Chromium is started.
type Browser struct {
	ShowWindow  bool
	NoSandbox   bool
	PageTools   bool // WebMCP
	MaxSessions int  // of one worker
	Region      Region
}

// PromptInjection says what happens to page text that reads like an instruction.
type PromptInjection struct {
	Mode              string
	AdditionalPhrases []string
}

// Defaults says which of the default rules apply. "" is DefaultsChanges.
type Defaults string

// The values of policy.defaults.
const (
	DefaultsChanges Defaults = "changes"
	DefaultsGrave   Defaults = "grave"
	DefaultsOff     Defaults = "off"
)

// Policy names the operator's rule file, if there is one, and the default rules that judge after it.
type Policy struct {
	Defaults Defaults
	File     string
}

// Navigation limits where the browser may go. An origin is in lower case and
// has the form [http[s]://][*.]host[:port].
type Navigation struct {
	AllowPrivateNetwork bool
	AllowedOrigins      []string
	BlockedOrigins      []string
	UpstreamProxy       *url.URL // nil for none
	TrustedCertificates []string // PEM files
}

// The values of Audit.Screenshots.
const (
	ScreenshotsHeld = "held"
	ScreenshotsAll  = "all"
	ScreenshotsOff  = "off"
)

// Audit says how the log is kept.
type Audit struct {
	LogDir     string
	MaxBytes   int64
	Durability string
	Stderr     bool

	CheckpointFile, CheckpointURL string
	SinkURL, SinkAuthorization    string
	RetainDays, RetainBytes       int64  // 0 is for ever
	ArchiveDir                    string // "" is in the state directory
	Screenshots                   string // "" is ScreenshotsHeld
}

// Vault says where the key to secrets and profiles is.
type Vault struct {
	Key     string // age identities; wins over KeyFile
	KeyFile string // "" is the default place
}

// Privacy says what is masked, and from whom.
type Privacy struct {
	AgentView string
	Patterns  map[string]string // placeholder name to regular expression

	SensitiveDiagnostics bool // inspect may show the values of cookies and storage
}

// MaxDownloadBytes is the highest cap on a download, and the default.
const MaxDownloadBytes = 8_000_000

// Files limits which local files a page may be given, and which it may send.
type Files struct {
	UploadDirs       []string
	AllowDownloads   bool
	MaxDownloadBytes int64 // 0 is MaxDownloadBytes
}

// Extract names files of extraction rules.
type Extract struct {
	Files []string
}

// HITLBridge describes the Slack approval channel.
type HITLBridge struct {
	Enabled              bool
	BindAddr             string
	AuditLog             string // "" for none
	LocalSlackAPIBaseURL string
	SlackSigningSecret   string
	SlackBotToken        string
	SlackAppToken        string // turns Socket Mode on
	SlackChannel         string
	Reviewers            map[string]string // Slack user id to reviewer
}

// Skills says where skills are.
type Skills struct {
	Files  []string
	Folder string // beside the configuration file, whether or not either exists; "" for none
}

// Plugin is one [[plugins]] entry.
type Plugin struct {
	Manifest string
	Wasm     string
	Enabled  bool
}

// PluginTrustKey is an Ed25519 public key that may sign plugins and packs.
type PluginTrustKey struct {
	ID           string
	PublicKeyHex string
}

// Load reads the configuration file, if there is one, and then the
// environment, where an empty variable counts as unset. It changes nothing.
// Errors name the file, line and key, or the variable, but never the value.
func Load(getenv func(string) string) (*Config, error) {
	c := &Config{
		PromptInjection: PromptInjection{Mode: InjectionReportOnly},
		Audit:           Audit{MaxBytes: defaultAuditMaxBytes, Durability: DurabilityFlush},
		Privacy:         Privacy{AgentView: ViewMasked},
		Console:         Console{Addr: "127.0.0.1:8932"},
		HTTP:            HTTP{Addr: "127.0.0.1:8931", MaxSessions: 50, CallsPerMinute: 3000, Idle: 30 * time.Minute},
		Serve:           Serve{Drain: 45 * time.Second},
		Browser:         Browser{MaxSessions: 200},
		HITLBridge:      HITLBridge{BindAddr: "127.0.0.1:8787"},
	}
	if path := filePath(getenv); path != "" {
		c.Skills.Folder = filepath.Join(filepath.Dir(path), "skills")
		if err := c.readFile(path); err != nil {
			return nil, err
		}
	}
	for _, s := range c.settings() {
		if s.env == "" || getenv(s.env) == "" {
			continue
		}
		if err := s.set(value{raw: getenv(s.env), fromEnv: true}); err != nil {
			return nil, fmt.Errorf("%s: %w", s.env, err)
		}
		c.noteGiven(s, getenv(s.env), true)
	}
	if err := c.resolveHome(getenv); err != nil {
		return nil, err
	}
	if c.NATSURL != "" && c.KeysDir == "" {
		return nil, errors.New("NATS_URL needs DRAGON_HEAD_KEYS, the folder with the services' credentials")
	}
	if err := errors.Join(c.checkPeople(), c.checkHTTP()); err != nil {
		return nil, err
	}
	c.warnAboutSecurity()
	return c, nil
}

func filePath(getenv func(string) string) string {
	dir := getenv("XDG_CONFIG_HOME")
	if dir == "" {
		if userHome(getenv) == "" {
			return ""
		}
		dir = filepath.Join(userHome(getenv), ".config")
	}
	return filepath.Join(dir, "dragon-head", "config.toml")
}

func userHome(getenv func(string) string) string {
	if runtime.GOOS == "windows" && getenv("HOME") == "" {
		return getenv("USERPROFILE")
	}
	return getenv("HOME")
}

func (c *Config) resolveHome(getenv func(string) string) (err error) {
	switch home := userHome(getenv); {
	case c.Home != "":
	case getenv("XDG_STATE_HOME") != "":
		c.Home = filepath.Join(getenv("XDG_STATE_HOME"), "dragon-head")
	case home == "":
		return errors.New("no state directory: set DRAGON_HEAD_HOME or HOME")
	case runtime.GOOS == "darwin":
		c.Home = filepath.Join(home, "Library", "Application Support", "dragon-head")
	case runtime.GOOS == "windows":
		c.Home = windowsHome(home)
	default:
		c.Home = filepath.Join(home, ".local", "state", "dragon-head")
	}
	if c.Home, err = filepath.Abs(c.Home); err != nil {
		return fmt.Errorf("state directory: %w", err)
	}
	c.PacksDir, c.WasmCacheDir = filepath.Join(c.Home, "packs"), filepath.Join(c.Home, "wasm-cache")
	return nil
}

// windowsHome keeps a new state directory out of AppData. There, Windows hides from other programs what a packaged
// client such as Claude Desktop makes, and sockets fail. One that is already there stays in use until it is moved.
func windowsHome(user string) string {
	home, former := filepath.Join(user, ".local", "state", "dragon-head"), filepath.Join(user, "AppData", "Local", "dragon-head")
	if !exists(home) && exists(former) {
		return former
	}
	return home
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Config) warnAboutSecurity() {
	const tag = "[SECURITY][WARN] "
	c.warnIf(c.PromptInjection.Mode == InjectionOff, tag+"prompt_injection.mode is off: instructions planted in pages are not flagged")
	c.warnIf(c.PromptInjection.Mode == InjectionRedact, tag+"prompt_injection.mode is redact: page text is altered where a phrase matches")
	c.warnIf(c.Browser.NoSandbox, tag+"browser.no_sandbox is on: a page that exploits Chromium gets this user's rights")
	c.warnIf(c.Privacy.SensitiveDiagnostics, tag+"DRAGON_HEAD_ALLOW_SENSITIVE_DIAGNOSTICS is on: the agent can read cookies and storage, logins included")
	c.warnIf(c.Approval.TrustClient, tag+"approval.trust_client is on: the agent can approve its own held calls")
	c.warnIf(c.Approval.AllowFromClient, tag+"approval.allow_from_client is on: an agent with a shell can approve its own held calls")
	c.warnIf(c.Navigation.AllowPrivateNetwork, tag+"navigation.allow_private_network is on: pages can reach this machine and its network")
}

func (c *Config) warnIf(condition bool, warning string) {
	if condition {
		c.Warnings = append(c.Warnings, warning)
	}
}
