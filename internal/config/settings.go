package config

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
)

const (
	maxPhrases         = 64
	maxPhraseBytes     = 512
	maxAllPhrasesBytes = 8 << 10
	maxSkillFiles      = 64
	maxPlugins         = 16
)

// A setting has a key in the file, an environment variable, or both.
type setting struct {
	key, env string
	meaning  string
	set      func(*Config, value) error
}

// EnvVar describes an environment variable that [Load] reads.
type EnvVar struct {
	Name    string
	Meaning string
}

// EnvVars lists the supported environment variables.
var EnvVars = func() (vars []EnvVar) {
	for _, s := range settings {
		if s.env != "" {
			vars = append(vars, EnvVar{s.env, s.meaning})
		}
	}
	return vars
}()

var settings = slices.Concat(coreSettings, fileSettings, peopleSettings, serveSettings)

var coreSettings = []setting{
	{"", "DRAGON_HEAD_HOME", "the state directory",
		func(c *Config, v value) error { return v.text(&c.Home) }},
	{"", "NATS_URL", "an external NATS server, in place of the embedded one",
		func(c *Config, v value) error { return v.text(&c.NATSURL) }},
	{"", "DRAGON_HEAD_KEYS", "the folder with the services' credentials; needed with NATS_URL",
		func(c *Config, v value) error { return v.text(&c.KeysDir) }},
	{"", "DRAGON_HEAD_LOG", "log level: debug, info (default), warn, error or off", setLogLevel},
	{"chrome_path", "CHROME_PATH", "the Chrome or Chromium program to run", setChromePath},
	{"browser.show_window", "BROWSER_SHOW_WINDOW", "true shows the browser's window",
		func(c *Config, v value) error { return v.boolean(&c.Browser.ShowWindow) }},
	{"browser.no_sandbox", "BROWSER_NO_SANDBOX", "true runs Chromium without its sandbox (unsafe)",
		func(c *Config, v value) error { return v.boolean(&c.Browser.NoSandbox) }},
	{"prompt_injection.mode", "PROMPT_INJECTION_MODE", "off, report_only (default) or redact",
		func(c *Config, v value) error {
			return v.oneOf(&c.PromptInjection.Mode, InjectionOff, InjectionReportOnly, InjectionRedact)
		}},
	{"prompt_injection.additional_phrases", "PROMPT_INJECTION_ADDITIONAL_PHRASES", "a JSON array of further phrases to flag", setPhrases},
	{"policy.file", "POLICY_FILE", "a JSON file of rules that replaces the default ones",
		func(c *Config, v value) error { return v.text(&c.Policy.File) }},
	{"navigation.allow_private_network", "NAVIGATION_ALLOW_PRIVATE_NETWORK", "true admits loopback and private addresses",
		func(c *Config, v value) error { return v.boolean(&c.Navigation.AllowPrivateNetwork) }},
	{"navigation.allowed_origins", "NAVIGATION_ALLOWED_ORIGINS", "the only origins to admit, separated by commas",
		func(c *Config, v value) error { return v.origins(&c.Navigation.AllowedOrigins) }},
	{"navigation.blocked_origins", "NAVIGATION_BLOCKED_ORIGINS", "origins to refuse, separated by commas",
		func(c *Config, v value) error { return v.origins(&c.Navigation.BlockedOrigins) }},
	{"navigation.upstream_proxy", "NAVIGATION_UPSTREAM_PROXY", "an HTTP proxy through which to reach public addresses",
		func(c *Config, v value) error { return v.proxy(&c.Navigation.UpstreamProxy) }},
	{"", "VAULT_KEY", "the age key of the vault, in place of its key file",
		func(c *Config, v value) error { return v.text(&c.Vault.Key) }},
	{"vault.key_file", "VAULT_KEY_FILE", "the file with that key",
		func(c *Config, v value) error { return v.path(&c.Vault.KeyFile) }},
	{"privacy.agent_view", "PRIVACY_AGENT_VIEW", "masked (default), or plain to show personal data to the agent",
		func(c *Config, v value) error { return v.oneOf(&c.Privacy.AgentView, ViewMasked, ViewPlain) }},
	{key: "privacy.patterns", set: setPatterns},
	{key: "files.upload_dirs", set: func(c *Config, v value) error { return v.paths(&c.Files.UploadDirs) }},
	{key: "extract.files", set: func(c *Config, v value) error { return v.paths(&c.Extract.Files) }},
	{"audit.durability", "AUDIT_DURABILITY", "flush (default), or sync to survive a power cut",
		func(c *Config, v value) error { return v.oneOf(&c.Audit.Durability, DurabilityFlush, DurabilitySync) }},
	{"audit.log_dir", "AUDIT_LOG_DIR", "a folder for NDJSON audit files",
		func(c *Config, v value) error { return v.path(&c.Audit.LogDir) }},
	{"audit.max_bytes", "AUDIT_LOG_MAX_BYTES", "the size at which a new audit file starts; 0 is never",
		func(c *Config, v value) error { return v.integer(&c.Audit.MaxBytes, 0) }},
	{"", "AUDIT_LOG_STDOUT", "any value mirrors audit events to stderr",
		func(c *Config, _ value) error { c.Audit.Stderr = true; return nil }},
	{"audit.checkpoint_file", "AUDIT_CHECKPOINT_FILE", "a file elsewhere to append each checkpoint to",
		func(c *Config, v value) error { return v.path(&c.Audit.CheckpointFile) }},
	{"audit.checkpoint_url", "AUDIT_CHECKPOINT_URL", "a webhook to post each checkpoint to",
		func(c *Config, v value) error { return v.webhook(&c.Audit.CheckpointURL) }},
	{"audit.sink_url", "AUDIT_SINK_URL", "a CloudEvents receiver to post each event to",
		func(c *Config, v value) error { return v.webhook(&c.Audit.SinkURL) }},
	{"", "AUDIT_SINK_AUTHORIZATION", "the Authorization header for that receiver",
		func(c *Config, v value) error { return v.text(&c.Audit.SinkAuthorization) }},
	{"audit.retain_days", "AUDIT_RETAIN_DAYS", "archive and trim events older than this; 0 is never",
		func(c *Config, v value) error { return v.integer(&c.Audit.RetainDays, 0) }},
	{"audit.retain_bytes", "AUDIT_RETAIN_BYTES", "archive and trim the oldest events past this size; 0 is never",
		func(c *Config, v value) error { return v.integer(&c.Audit.RetainBytes, 0) }},
	{"audit.archive_dir", "AUDIT_ARCHIVE_DIR", "where trimmed events go",
		func(c *Config, v value) error { return v.path(&c.Audit.ArchiveDir) }},
	{"audit.screenshots", "AUDIT_SCREENSHOTS", "held (default), all or off",
		func(c *Config, v value) error {
			return v.oneOf(&c.Audit.Screenshots, ScreenshotsHeld, ScreenshotsAll, ScreenshotsOff)
		}},
	{"hitl_bridge.enabled", "HITL_BRIDGE_ENABLED", "true asks for approvals in Slack",
		func(c *Config, v value) error { return v.boolean(&c.HITLBridge.Enabled) }},
	{"hitl_bridge.bind_addr", "HITL_BRIDGE_BIND_ADDR", "the host:port that receives Slack's answers",
		func(c *Config, v value) error { return v.address(&c.HITLBridge.BindAddr) }},
	{"hitl_bridge.audit_log", "HITL_BRIDGE_AUDIT_LOG", "a file to record Slack decisions in",
		func(c *Config, v value) error { return v.path(&c.HITLBridge.AuditLog) }},
	{key: "hitl_bridge.local_slack_api_base_url", set: setLocalSlack},
	{"", "SLACK_SIGNING_SECRET", "the Slack app's signing secret; needed with the bridge",
		func(c *Config, v value) error { return v.text(&c.HITLBridge.SlackSigningSecret) }},
	{"", "SLACK_BOT_TOKEN", "the Slack app's bot token; needed with the bridge",
		func(c *Config, v value) error { return v.text(&c.HITLBridge.SlackBotToken) }},
	{"", "SLACK_CHANNEL", "the Slack channel to ask in; needed with the bridge",
		func(c *Config, v value) error { return v.text(&c.HITLBridge.SlackChannel) }},
	{key: "skills.files", set: setSkills},
	{key: "plugins", set: setPlugins},
	{key: "plugin_trust_keys", set: setTrustKeys},
}

func setLogLevel(c *Config, v value) error {
	var name string
	err := v.oneOf(&name, "debug", "info", "warn", "error", "off")
	c.LogLevel = map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError, "off": slog.LevelError + 1,
	}[name]
	return err
}

// setChromePath leaves a bare program name alone, to be looked up in PATH.
func setChromePath(c *Config, v value) error {
	if s, ok := v.raw.(string); ok && !strings.ContainsAny(s, `/\`) {
		return v.text(&c.ChromePath)
	}
	return v.path(&c.ChromePath)
}

func setPhrases(c *Config, v value) error {
	list, err := v.jsonList()
	if err != nil {
		return err
	}
	var phrases []string
	total := 0
	for _, p := range list {
		if slices.Contains(phrases, p) {
			continue
		}
		phrases = append(phrases, p)
		total += len(p)
		if len(phrases) > maxPhrases || len(p) > maxPhraseBytes || total > maxAllPhrasesBytes {
			return fmt.Errorf("expected at most %d phrases, %d bytes each and %d bytes in all", maxPhrases, maxPhraseBytes, maxAllPhrasesBytes)
		}
	}
	c.PromptInjection.AdditionalPhrases = phrases
	return nil
}

func setPatterns(c *Config, v value) error {
	table, ok := v.raw.(map[string]any)
	if !ok {
		return errors.New("expected a table of name = 'regular expression'")
	}
	c.Privacy.Patterns = make(map[string]string, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		expr, ok := table[name].(string)
		if !ok {
			return within("."+name, errors.New("expected a regular expression in quotes"))
		}
		if err := mask.CheckPattern(name, expr); err != nil {
			return within("."+name, err)
		}
		c.Privacy.Patterns[name] = expr
	}
	_, err := mask.New(c.Privacy.Patterns)
	return err
}

func isPort(s string) bool {
	_, err := strconv.ParseUint(s, 10, 16)
	return err == nil
}

func setLocalSlack(c *Config, v value) error {
	if err := v.text(&c.HITLBridge.LocalSlackAPIBaseURL); err != nil {
		return err
	}
	if u, err := url.Parse(c.HITLBridge.LocalSlackAPIBaseURL); err == nil && u.String() == "http://"+u.Host+"/api" {
		if addr, err := netip.ParseAddrPort(u.Host); err == nil && addr.Addr().IsLoopback() {
			return nil
		}
	}
	return errors.New("expected http://<loopback IP>:<port>/api")
}

func setSkills(c *Config, v value) error {
	if err := v.paths(&c.Skills.Files); err != nil {
		return err
	}
	if len(c.Skills.Files) > maxSkillFiles {
		return fmt.Errorf("expected at most %d files", maxSkillFiles)
	}
	return nil
}

func setPlugins(c *Config, v value) error {
	return v.entries(func(e *entry) {
		p := Plugin{Enabled: true}
		e.required("manifest", func(v value) error { return v.path(&p.Manifest) })
		e.required("wasm", func(v value) error { return v.path(&p.Wasm) })
		e.optional("enabled", func(v value) error { return v.boolean(&p.Enabled) })
		if c.Plugins = append(c.Plugins, p); len(c.Plugins) > maxPlugins {
			e.err = fmt.Errorf("expected at most %d plugins", maxPlugins)
		}
	})
}

func setTrustKeys(c *Config, v value) error {
	seen := map[string]bool{}
	return v.entries(func(e *entry) {
		var k PluginTrustKey
		e.required("id", func(v value) error {
			if err := v.text(&k.ID); err != nil || k.ID == "" || seen[k.ID] {
				return errors.New("expected a name that no other key has")
			}
			seen[k.ID] = true
			return nil
		})
		e.required("public_key_hex", func(v value) error {
			textErr := v.text(&k.PublicKeyHex)
			if key, err := hex.DecodeString(k.PublicKeyHex); textErr != nil || err != nil || len(key) != ed25519.PublicKeySize {
				return errors.New("expected an Ed25519 public key as 64 hex digits")
			}
			return nil
		})
		c.PluginTrustKeys = append(c.PluginTrustKeys, k)
	})
}
