package config

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

type env = map[string]string

// load writes text as the config file and returns its folder with the result.
func load(t *testing.T, text string, vars env) (*Config, string, error) {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, ".config", "dragon-head")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(func(name string) string {
		if name == "HOME" {
			return home
		}
		return vars[name]
	})
	return c, dir, err
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestDefaultsTouchNothing(t *testing.T) {
	home := t.TempDir()
	c, err := Load(func(name string) string { return env{"HOME": home, "XDG_STATE_HOME": home}[name] })
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []any{c.Path, c.Home, c.PromptInjection.Mode, c.Privacy.AgentView, c.Audit.Durability, c.LogLevel, len(c.Warnings)},
		[]any{"", filepath.Join(home, "dragon-head"), "report_only", "masked", "flush", slog.LevelInfo, 0})
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("Load created %v", made)
	}
}

const sample = `chrome_path = "chromium"
[prompt_injection]
additional_phrases = [" wire it ", "", "wire it", "obey"]
[policy]
file = "rules.json"
[navigation]
allowed_origins = ["HTTPS://Example.com/", "*.example.org", "localhost:3000", "http://[::1]:80"]
[privacy]
agent_view = "Plain"
patterns.staff = 'E-\d{6}'
[files]
upload_dirs = ["up"]
[[plugins]]
manifest = "m.json"
wasm = "m.wasm"
enabled = false
`

func TestFile(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n\r\n")} {
		c, dir, err := load(t, text, nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, c.ChromePath, "chromium")
		equal(t, c.PromptInjection.AdditionalPhrases, []string{"wire it", "obey"})
		equal(t, c.Policy.File, "rules.json")
		equal(t, c.Navigation.AllowedOrigins, []string{"https://example.com", "*.example.org", "localhost:3000", "http://[::1]:80"})
		equal(t, c.Privacy, Privacy{AgentView: "plain", Patterns: map[string]string{"staff": `E-\d{6}`}})
		equal(t, c.Files.UploadDirs, []string{filepath.Join(dir, "up")})
		equal(t, c.Plugins, []Plugin{{filepath.Join(dir, "m.json"), filepath.Join(dir, "m.wasm"), false}})
		equal(t, c.Warnings, []string(nil))
	}
}

func TestEnvironmentWins(t *testing.T) {
	c, _, err := load(t, sample, env{
		"PROMPT_INJECTION_ADDITIONAL_PHRASES": "[]", "NAVIGATION_ALLOWED_ORIGINS": "a.test, b.test,",
		"PRIVACY_AGENT_VIEW": "masked", "POLICY_FILE": "other.json", "DRAGON_HEAD_LOG": "warn",
	})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []any{c.PromptInjection.AdditionalPhrases, c.Navigation.AllowedOrigins, c.Privacy.AgentView, c.Policy.File, c.LogLevel},
		[]any{[]string(nil), []string{"a.test", "b.test"}, "masked", "other.json", slog.LevelWarn})
}

func TestTokensFromAFile(t *testing.T) {
	const a, b = "aaaaaaaaaaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbbbbbbbbbb"
	path := filepath.Join(t.TempDir(), "tokens")
	with := func(text string, vars env) (*Config, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, _, err := load(t, "", vars)
		return c, err
	}
	const saved = "\ufeff# finance, and support\r\nfinance:" + a + "\r\n\r\n support : " + b
	c, err := with(saved, env{"CONSOLE_TOKENS_FILE": path})
	equal(t, err, nil)
	equal(t, c.Console.Tokens, env{"finance": a, "support": b})
	c, err = with(saved, env{"MCP_HTTP_TOKENS_FILE": path, "MCP_HTTP_TOKENS": "only:" + b})
	equal(t, err, nil)
	equal(t, c.HTTP.Tokens, env{"only": b})

	for text, want := range map[string]string{
		"# nobody\n":          "holds no name:token",
		a:                     "item 1: expected name:token",
		"x:" + a + "\ny:" + a: "item 2",
		"x:" + b:              "could approve its own calls",
	} {
		_, err := with(text, env{"MCP_HTTP_TOKENS_FILE": path, "CONSOLE_TOKENS": "reviewer:" + b})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), a) {
			t.Errorf("%q gives %v, want %q and no token", text, err, want)
		}
	}
}

func TestReviewersAndDriversAreListedForEachCaller(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "dragon-head", "config.toml")
	load := func(text string) (*Config, error) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return Load(func(name string) string { return map[string]string{"HOME": dir, "XDG_CONFIG_HOME": dir}[name] })
	}
	c, err := load("[callers.a]\nreviewers = ['kim', '*@Audit.test']\ndrivers = ['bo@audit.test']\n[callers.b]\ndrivers = []\n[callers.c]\nreviewers = []")
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		caller, name    string
		reviews, drives bool
	}{
		{"a", "kim", true, false}, {"a", "bo@audit.test", true, true}, {"a", "bo@sub.audit.test", false, false}, {"a", "Kim", false, false}, {"a", "", false, false},
		{"b", "kim", true, false}, {"c", "kim", false, false}, {"unlisted", "kim", true, true},
	} {
		if c.Access.MayReview(tc.caller, tc.name) != tc.reviews || c.Access.MayDrive(tc.caller, tc.name) != tc.drives {
			t.Errorf("want %+v", tc)
		}
	}
	for _, bad := range []string{"reviewers = ['kim']\ndrivers = ['bo']", "reviewers = ['*']", "drivers = 'kim'"} {
		if _, err := load("[callers.a]\n" + bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestErrors(t *testing.T) {
	key := "[[plugin_trust_keys]]\nid = 'k'\npublic_key_hex = '" + strings.Repeat("ab", 32) + "'\n"
	for _, tc := range []struct {
		text string
		vars env
		want string
	}{
		{"\n[policy\n", nil, "config.toml:2:8: not valid TOML"},
		{"callers.kim = 'canary'", nil, ":1: callers.kim: expected a table for each caller"},
		{"[callers.kim]\nmode = 'canary'", nil, ":2: callers.kim.mode: expected one of read, write"},
		{"[callers.kim]\nsites = ['canary.test/admin']", nil, ":2: callers.kim.sites: item 1: a limit covers a whole origin"},
		{"[callers.kim]\nsites = []", nil, ":2: callers.kim.sites: expected 1 to 20 origins"},
		{"[callers.kim]\nsite = ['a.test']", nil, ":2: callers.kim.site: expected the key mode, sites, reviewers or drivers"},
		{"[callers.'*']\nmode = 'read'", nil, ":1: callers.*: expected one caller's name"},
		{"policy = 'canary'", nil, "config.toml:1: policy: expected a table"},
		{"# c\n[browser]\n\nno_sandbox = 'canary'", nil, "config.toml:4: browser.no_sandbox: expected true or false"},
		{"\naudit = {max_bytes = -1}", nil, "config.toml:2: audit.max_bytes: expected a whole number"},
		{"[prompt_injection]\nmode = 'canary'", nil, ":2: prompt_injection.mode: expected one of off, report_only, redact"},
		{"prompt_injection.additional_phrases = ['" + strings.Repeat("canary", 90) + "']", nil, "512 bytes each"},
		{"[privacy.patterns]\na = 'x'\nb = '('", nil, ":3: privacy.patterns.b: expected a regular expression"},
		{"navigation.blocked_origins = ['https://a.test/canary']", nil, "navigation.blocked_origins: item 1: expected an origin"},
		{"navigation.blocked_origins = 'a.test'", nil, "expected an array of strings"},
		{key + key, nil, ":5: plugin_trust_keys[1].id: expected a name that no other key has"},
		{"[[plugins]]\nwasm = 'w'", nil, ":1: plugins[0]: expected the key manifest"},
		{"hitl_bridge.local_slack_api_base_url = 'http://canary.test:1/api'", nil, "loopback"},
		{"", env{"NAVIGATION_ALLOW_PRIVATE_NETWORK": "canary"}, "NAVIGATION_ALLOW_PRIVATE_NETWORK: expected true or false"},
		{"", env{"NAVIGATION_ALLOWED_ORIGINS": "https://u:canary@a.test"}, "expected an origin"},
		{"", env{"NAVIGATION_ALLOWED_ORIGINS": " , "}, "expected at least one origin"},
		{"", env{"PROMPT_INJECTION_ADDITIONAL_PHRASES": "canary"}, "expected a JSON array"},
		{"", env{"APPROVAL_WEBHOOK_URL": "https://a.test/canary"}, "needs APPROVAL_WEBHOOK_SECRET"},
		{"", env{"APPROVAL_WEBHOOK_SECRET": "whsec_canaryAA"}, "expected whsec_ and 24 to 64 bytes"},
		{"", env{"APPROVAL_TEAMS_URL": "a.test/canary"}, "expected an http or https URL"},
		{"", env{"NATS_URL": "nats://canary"}, "needs DRAGON_HEAD_KEYS"},
		{"", env{"HITL_BRIDGE_ENABLED": "true", "SLACK_BOT_TOKEN": "canary"}, "needs SLACK_SIGNING_SECRET"},
		{"", env{"FILES_MAX_DOWNLOAD_BYTES": "0"}, "from 1 to 8000000"},
		{"", env{"DRAGON_HEAD_LOG": "warn,dragon_head=debug"}, "DRAGON_HEAD_LOG: expected one of debug, info"},
	} {
		_, _, err := load(t, tc.text, tc.vars)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q %v: got %v, want %q without the value", tc.text, tc.vars, err, tc.want)
		}
	}
}

func TestAKeyInOtherLetterCaseIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[Policy]\nfile = 'x'":                    ":1: Policy: expected lower case, as in policy",
		"[navigation]\nAllowed_Origins = ['a.b']": ":2: navigation.Allowed_Origins: expected lower case, as in navigation.allowed_origins",
	} {
		if _, _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	c, _, err := load(t, "no_sandbox = true\n[policy]\nfiel = 'x'\n[skills]\nfiles = ['s.json']", env{
		"PROMPT_INJECTION_MODE": "off", "BROWSER_NO_SANDBOX": "true", "APPROVAL_TRUST_CLIENT": "true", "NAVIGATION_ALLOW_PRIVATE_NETWORK": "true",
	})
	if err != nil {
		t.Fatal(err)
	}
	all := strings.Join(c.Warnings, "\n")
	for _, want := range []string{
		":1: no_sandbox: unknown key, ignored; did you mean browser.no_sandbox?", ":3: policy.fiel: unknown key",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("no %q in:\n%s", want, all)
		}
	}
	equal(t, strings.Count(all, "[SECURITY][WARN]"), 4)
}

func TestLogLevel(t *testing.T) {
	for name, want := range map[string]slog.Level{"": slog.LevelInfo, "DEBUG": slog.LevelDebug, "info": slog.LevelInfo, "off": slog.LevelError + 1} {
		c, _, err := load(t, "", env{"DRAGON_HEAD_LOG": name, "RUST_LOG": "error"})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, c.LogLevel, want)
	}
}

func TestAFileWithThePollIntervalStillLoads(t *testing.T) {
	c, _, err := load(t, "[hitl_bridge]\npoll_interval_ms = 500\nbind_addr = '127.0.0.1:9'", nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.HITLBridge, HITLBridge{BindAddr: "127.0.0.1:9"})
	equal(t, c.Warnings, []string{c.Path + ":2: hitl_bridge.poll_interval_ms: unknown key, ignored"})
}

func TestDocs(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	c, _, err := load(t, string(regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(doc)[1]), nil)
	if err != nil || len(c.Warnings) > 0 {
		t.Errorf("the example gives %v, %v", c, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("[[a.b.c.d.e]]\n\"\" = {x = [1]}\n[[plugins]]\n[plugins.x]")
	f.Fuzz(func(t *testing.T, text string) {
		c := &Config{Path: "config.toml"}
		if err := c.parse([]byte(text)); err != nil && !strings.HasPrefix(err.Error(), "config.toml") {
			t.Errorf("error does not name the file: %v", err)
		}
	})
}

func TestWindowsKeepsAStateDirectoryThatIsInAppData(t *testing.T) {
	user := t.TempDir()
	home, former := filepath.Join(user, ".local", "state", "dragon-head"), filepath.Join(user, "AppData", "Local", "dragon-head")
	equal(t, windowsHome(user), home)
	for _, made := range []string{former, home} {
		equal(t, os.MkdirAll(made, 0o700), nil)
		equal(t, windowsHome(user), made)
	}
}

func TestVariablesKnowTheirSecretsAndPaths(t *testing.T) {
	for name, secret := range map[string]bool{"VAULT_KEY": true, "VAULT_KEY_FILE": false, "CONSOLE_TOKENS": true, "CONSOLE_TOKENS_FILE": false,
		"AUDIT_SINK_URL": true, "OTEL_EXPORTER_OTLP_HEADERS": true, "NATS_URL": false, "NAVIGATION_ALLOW_PRIVATE_NETWORK": false} {
		equal(t, []any{name, Variable(name, "x").Secret}, []any{name, secret})
	}
	equal(t, Variable("NATS_URL", "nats://a:4222,nats://kim:word@b").Secret, true)
	dir := t.TempDir()
	equal(t, Variable("NAVIGATION_TRUSTED_CERTIFICATES", "a.pem, "+dir).Anchored(dir), filepath.Join(dir, "a.pem")+","+dir)
	equal(t, Variable("CHROME_PATH", "chromium").Anchored(dir), "chromium")
	equal(t, Variable("PLAYWRIGHT_BROWSERS_PATH", "0").Anchored(dir), "0")
}
