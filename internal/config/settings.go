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
	set      func(value) error
}

// settings lists every setting, each bound to its field of c.
func (c *Config) settings() []setting {
	return slices.Concat(c.coreSettings(), c.peopleSettings(), c.serveSettings())
}

// EnvVars yields the name and the meaning of each environment variable that [Load] reads.
func EnvVars(yield func(name, meaning string) bool) {
	for _, s := range new(Config).settings() {
		if s.env != "" && !yield(s.env, s.meaning) {
			return
		}
	}
}

func (c *Config) coreSettings() []setting {
	return []setting{
		{"", "DRAGON_HEAD_HOME", "the state directory", into(&c.Home, value.text)},
		{"", "NATS_URL", "an external NATS server, in place of the embedded one", into(&c.NATSURL, value.text)},
		{"", "DRAGON_HEAD_KEYS", "the folder with the services' credentials; needed with NATS_URL", into(&c.KeysDir, value.text)},
		{"", "DRAGON_HEAD_LOG", "log level: debug, info (default), warn, error or off", c.setLogLevel},
		{"chrome_path", "CHROME_PATH", "the Chrome or Chromium program to run", c.setChromePath},
		{"browser.page_tools", "BROWSER_PAGE_TOOLS", "true lets agents call the tools that pages define (WebMCP)", into(&c.Browser.PageTools, value.boolean)},
		{"browser.show_window", "BROWSER_SHOW_WINDOW", "true shows the browser's window", into(&c.Browser.ShowWindow, value.boolean)},
		{"browser.no_sandbox", "BROWSER_NO_SANDBOX", "true runs Chromium without its sandbox (unsafe)", into(&c.Browser.NoSandbox, value.boolean)},
		{"browser.locale", "BROWSER_LOCALE", "the language that pages are told, such as de-DE; otherwise the machine's", into(&c.Browser.Region.Locale, value.locale)},
		{"browser.timezone", "BROWSER_TIMEZONE", "the time zone that pages are told, such as Europe/Berlin; otherwise the machine's", into(&c.Browser.Region.Timezone, value.timezone)},
		{"browser.location", "BROWSER_LOCATION", "the latitude,longitude that any page may read, such as 52.52,13.40", into(&c.Browser.Region.Location, value.location)},
		{"prompt_injection.mode", "PROMPT_INJECTION_MODE", "for page text that reads like an instruction: report_only (default), redact or off", oneOf(&c.PromptInjection.Mode, InjectionOff, InjectionReportOnly, InjectionRedact)},
		{"prompt_injection.additional_phrases", "PROMPT_INJECTION_ADDITIONAL_PHRASES", "more phrases to flag; the variable is a JSON array", c.setPhrases},
		{"policy.file", "POLICY_FILE", "a JSON file of rules that come before the default ones", into(&c.Policy.File, value.text)},
		{"policy.defaults", "POLICY_DEFAULTS", "what the default rules ask about: changes (default), grave or off", oneOf(&c.Policy.Defaults, DefaultsChanges, DefaultsGrave, DefaultsOff)},
		{"navigation.allow_private_network", "NAVIGATION_ALLOW_PRIVATE_NETWORK", "true allows loopback and private addresses without asking (unsafe)", into(&c.Navigation.AllowPrivateNetwork, value.boolean)},
		{"navigation.allowed_origins", "NAVIGATION_ALLOWED_ORIGINS", "the only origins that any traffic may reach, private ones included", into(&c.Navigation.AllowedOrigins, value.origins)},
		{"navigation.blocked_origins", "NAVIGATION_BLOCKED_ORIGINS", "origins that no traffic may reach", into(&c.Navigation.BlockedOrigins, value.origins)},
		{"navigation.upstream_proxy", "NAVIGATION_UPSTREAM_PROXY", "http://[user:password@]host:port of a proxy for public addresses; names must still resolve here", into(&c.Navigation.UpstreamProxy, value.proxy)},
		{"navigation.trusted_certificates", "NAVIGATION_TRUSTED_CERTIFICATES", "PEM files of private authorities or servers", into(&c.Navigation.TrustedCertificates, value.paths)},
		{"", "VAULT_KEY", "the age key of the vault, in place of its key file", into(&c.Vault.Key, value.text)},
		{"vault.key_file", "VAULT_KEY_FILE", "the file with the vault's key", into(&c.Vault.KeyFile, value.path)},
		{"privacy.agent_view", "PRIVACY_AGENT_VIEW", "masked (default), or plain to show personal data to the agent", oneOf(&c.Privacy.AgentView, ViewMasked, ViewPlain)},
		{"privacy.patterns", "", "more things to mask, as name = 'Go regular expression'", c.setPatterns},
		{"files.upload_dirs", "", "folders that the agent may upload from", into(&c.Files.UploadDirs, value.paths)},
		{"files.allow_downloads", "FILES_ALLOW_DOWNLOADS", "true keeps downloads, which are not masked, without asking", into(&c.Files.AllowDownloads, value.boolean)},
		{"files.max_download_bytes", "FILES_MAX_DOWNLOAD_BYTES", "the largest download to keep; 8000000 by default, which can only be lowered", between(&c.Files.MaxDownloadBytes, 1, MaxDownloadBytes)},
		{"", "DRAGON_HEAD_ALLOW_SENSITIVE_DIAGNOSTICS", "1 lets inspect show the values of cookies and storage (unsafe)", c.setSensitiveDiagnostics},
		{"extract.files", "", "files of named extraction rules", into(&c.Extract.Files, value.paths)},
		{"audit.durability", "AUDIT_DURABILITY", "flush (default) syncs the log before each write that is not harmless; sync syncs every event", oneOf(&c.Audit.Durability, DurabilityFlush, DurabilitySync)},
		{"audit.log_dir", "AUDIT_LOG_DIR", "a folder for NDJSON audit files", into(&c.Audit.LogDir, value.path)},
		{"audit.max_bytes", "AUDIT_LOG_MAX_BYTES", "the size at which the next NDJSON file starts; 10485760 by default, and 0 is never", into(&c.Audit.MaxBytes, value.integer)},
		{"", "AUDIT_LOG_STDOUT", "any value copies the NDJSON lines to stderr",
			func(value) error { c.Audit.Stderr = true; return nil }},
		{"audit.checkpoint_file", "AUDIT_CHECKPOINT_FILE", "a file elsewhere to append each checkpoint to", into(&c.Audit.CheckpointFile, value.path)},
		{"audit.checkpoint_url", "AUDIT_CHECKPOINT_URL", "a webhook to post each checkpoint to", into(&c.Audit.CheckpointURL, value.webhook)},
		{"audit.sink_url", "AUDIT_SINK_URL", "a CloudEvents receiver to post each event to", into(&c.Audit.SinkURL, value.webhook)},
		{"", "AUDIT_SINK_AUTHORIZATION", "the Authorization header for audit.sink_url", into(&c.Audit.SinkAuthorization, value.text)},
		{"audit.retain_days", "AUDIT_RETAIN_DAYS", "archive and trim events older than this; 0 is never", into(&c.Audit.RetainDays, value.integer)},
		{"audit.retain_bytes", "AUDIT_RETAIN_BYTES", "archive and trim the oldest events past this size; 0 is never", into(&c.Audit.RetainBytes, value.integer)},
		{"audit.archive_dir", "AUDIT_ARCHIVE_DIR", "where trimmed events go; otherwise archive in the state directory", into(&c.Audit.ArchiveDir, value.path)},
		{"audit.screenshots", "AUDIT_SCREENSHOTS", "which actions get a masked screenshot: held (default), all or off", oneOf(&c.Audit.Screenshots, ScreenshotsHeld, ScreenshotsAll, ScreenshotsOff)},
		{"hitl_bridge.enabled", "HITL_BRIDGE_ENABLED", "true asks for approvals in Slack, and turns approval.trust_client off", into(&c.HITLBridge.Enabled, value.boolean)},
		{"hitl_bridge.bind_addr", "HITL_BRIDGE_BIND_ADDR", "where Slack's answers arrive; 127.0.0.1:8787 by default", into(&c.HITLBridge.BindAddr, value.address)},
		{"hitl_bridge.audit_log", "HITL_BRIDGE_AUDIT_LOG", "a file to record Slack decisions in", into(&c.HITLBridge.AuditLog, value.path)},
		{"hitl_bridge.local_slack_api_base_url", "", "a loopback stand-in for Slack, as in http://127.0.0.1:9000/api", c.setLocalSlack},
		{"", "SLACK_SIGNING_SECRET", "the Slack app's signing secret; needed without Socket Mode", into(&c.HITLBridge.SlackSigningSecret, value.text)},
		{"", "SLACK_APP_TOKEN", "the Slack app's app-level token, for Socket Mode", into(&c.HITLBridge.SlackAppToken, value.text)},
		{"", "SLACK_BOT_TOKEN", "the Slack app's bot token", into(&c.HITLBridge.SlackBotToken, value.text)},
		{"", "SLACK_CHANNEL", "the Slack channel to ask in", into(&c.HITLBridge.SlackChannel, value.text)},
		{"callers", "", "a [callers.NAME] table for each caller, with mode, sites, reviewers and drivers", c.setCallers},
		{"skills.files", "", "skill files, besides those in the skills folder", c.setSkills},
		{"plugins", "", "plugins, each with manifest, wasm and optionally enabled", c.setPlugins},
		{"plugin_trust_keys", "", "keys that may sign plugins and packs, each with id and public_key_hex", c.setTrustKeys},
	}
}

func (c *Config) setLogLevel(v value) error {
	var name string
	err := oneOf(&name, "debug", "info", "warn", "error", "off")(v)
	c.LogLevel = map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError, "off": slog.LevelError + 1,
	}[name]
	return err
}

func (c *Config) setSensitiveDiagnostics(v value) error {
	c.Privacy.SensitiveDiagnostics = v.raw == "1" || v.raw == "true"
	if !c.Privacy.SensitiveDiagnostics && v.raw != "0" && v.raw != "false" {
		return errors.New("expected 1 or 0")
	}
	return nil
}

// setChromePath leaves a bare program name alone, to be looked up in PATH.
func (c *Config) setChromePath(v value) error {
	if s, ok := v.raw.(string); ok && !strings.ContainsAny(s, `/\`) {
		return v.text(&c.ChromePath)
	}
	return v.path(&c.ChromePath)
}

func (c *Config) setPhrases(v value) error {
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

func (c *Config) setPatterns(v value) error {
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

func (c *Config) setLocalSlack(v value) error {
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

func (c *Config) setSkills(v value) error {
	if err := v.paths(&c.Skills.Files); err != nil {
		return err
	}
	if len(c.Skills.Files) > maxSkillFiles {
		return fmt.Errorf("expected at most %d files", maxSkillFiles)
	}
	return nil
}

func (c *Config) setPlugins(v value) error {
	return v.entries(func(e *entry) {
		p := Plugin{Enabled: true}
		e.required("manifest", into(&p.Manifest, value.path))
		e.required("wasm", into(&p.Wasm, value.path))
		e.optional("enabled", into(&p.Enabled, value.boolean))
		c.Plugins = append(c.Plugins, p)
		if len(c.Plugins) > maxPlugins {
			e.err = fmt.Errorf("expected at most %d plugins", maxPlugins)
		}
	})
}

func (c *Config) setTrustKeys(v value) error {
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
