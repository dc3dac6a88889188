package config

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

const (
	minTokenLength     = 24
	maxTokensFileBytes = 256 << 10
)

// Approval says who may answer a held call, and who is told of one.
type Approval struct {
	TrustClient bool
	Elicitation bool // ask the person at the MCP client
	// AllowFromClient lets processes that descend from the MCP client act as reviewers.
	AllowFromClient bool

	TeamsURL, WebhookURL string
	WebhookKey           []byte

	ElicitationSet bool // the operator has chosen
}

// Console describes the web console.
type Console struct {
	Addr   string
	URL    string            // as people open it, with no final slash; "" is Addr over HTTP
	Tokens map[string]string // by reviewer

	OIDCIssuer, OIDCClientID, OIDCClientSecret string
	OIDCReviewers                              []string
	OIDCGroupsClaim                            string // "" is groups
}

// Link is the console's base URL.
func (c Console) Link() string { return cmp.Or(c.URL, "http://"+c.Addr) }

// Shared reports whether reviewers have ways to sign in of their own.
func (c Console) Shared() bool { return len(c.Tokens) > 0 || c.OIDCIssuer != "" }

func (c *Config) peopleSettings() []setting {
	return []setting{
		{"approval.trust_client", "APPROVAL_TRUST_CLIENT", "true lets ask_human approve a held call (unsafe)", into(&c.Approval.TrustClient, value.boolean)},
		{"approval.allow_from_client", "APPROVAL_ALLOW_FROM_CLIENT", "true lets what the MCP client starts act as a reviewer (unsafe)", into(&c.Approval.AllowFromClient, value.boolean)},
		{"approval.elicitation", "APPROVAL_ELICITATION", "true asks the person in the MCP client's form; the default for mcp without NATS_URL",
			func(v value) error {
				c.Approval.ElicitationSet = true
				return v.boolean(&c.Approval.Elicitation)
			}},
		{"approval.teams_url", "APPROVAL_TEAMS_URL", "a Teams Workflows webhook to notify of approvals", into(&c.Approval.TeamsURL, value.webhook)},
		{"approval.webhook_url", "APPROVAL_WEBHOOK_URL", "a webhook to notify of approvals", into(&c.Approval.WebhookURL, value.webhook)},
		{"", "APPROVAL_WEBHOOK_SECRET", "the secret that signs the webhook's requests: whsec_ and base64", c.setWebhookKey},
		{"console.addr", "CONSOLE_ADDR", "where the web console listens; 127.0.0.1:8932 by default", into(&c.Console.Addr, value.address)},
		{"console.url", "CONSOLE_URL", "the URL at which people open the console", into(&c.Console.URL, value.baseURL)},
		{"", "CONSOLE_TOKENS_FILE", "a file with name:token for each reviewer, one a line", into(&c.Console.Tokens, value.tokensFile)},
		{"", "CONSOLE_TOKENS", "name:token for each reviewer; wins over CONSOLE_TOKENS_FILE", into(&c.Console.Tokens, value.tokens)},
		{"console.oidc_issuer", "CONSOLE_OIDC_ISSUER", "an OpenID Connect provider that signs reviewers in", into(&c.Console.OIDCIssuer, value.webhook)},
		{"console.oidc_client_id", "CONSOLE_OIDC_CLIENT_ID", "the console's client id at its OpenID Connect provider", into(&c.Console.OIDCClientID, value.text)},
		{"", "CONSOLE_OIDC_CLIENT_SECRET", "the console's client secret at that provider", into(&c.Console.OIDCClientSecret, value.text)},
		{"console.oidc_reviewers", "CONSOLE_OIDC_REVIEWERS", "who may review: emails, *@domain, group:NAME or subject:ID",
			func(v value) (err error) {
				c.Console.OIDCReviewers, err = v.list()
				return err
			}},
		{"console.oidc_groups_claim", "CONSOLE_OIDC_GROUPS_CLAIM", "the claim that lists a person's groups; groups by default", into(&c.Console.OIDCGroupsClaim, value.text)},
		{"hitl_bridge.reviewers", "", "the reviewer name of each Slack user id", c.setSlackReviewers},
	}
}

func (v value) address(dst *string) error {
	if err := v.text(dst); err != nil {
		return err
	}
	if _, port, err := net.SplitHostPort(*dst); err != nil || !isPort(port) {
		return errors.New("expected host:port, such as 127.0.0.1:8787")
	}
	return nil
}

// tokens reads name:token pairs. Each token names one holder.
func (v value) tokens(dst *map[string]string) error {
	list, err := v.list()
	*dst = map[string]string{}
	for i, item := range list {
		name, token, _ := strings.Cut(item, ":")
		name, token = strings.TrimSpace(name), strings.TrimSpace(token)
		if name == "" || len(token) < minTokenLength {
			return fmt.Errorf("item %d: expected name:token, with a token of at least %d characters", i+1, minTokenLength)
		}
		if (*dst)[name] != "" || slices.Contains(slices.Collect(maps.Values(*dst)), token) {
			return fmt.Errorf("item %d: expected a name and a token that no other item has", i+1)
		}
		(*dst)[name] = token
	}
	return err
}

// tokensFile reads such pairs from a file, one a line. Lines that start with # are comments.
func (v value) tokensFile(dst *map[string]string) error {
	var path string
	if err := v.path(&path); err != nil {
		return err
	}
	text, err := textfile.Read(path, maxTokensFileBytes)
	if err != nil {
		return err
	}
	lines := slices.DeleteFunc(strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }),
		func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") })
	if err := (value{raw: strings.Join(lines, ","), fromEnv: true}).tokens(dst); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(*dst) == 0 { // or an edge on loopback would take it to mean that no token is needed
		return fmt.Errorf("%s holds no name:token", path)
	}
	return nil
}

// baseURL reads a scheme and host, in lower case.
func (v value) baseURL(dst *string) error {
	if err := v.webhook(dst); err != nil {
		return err
	}
	*dst = strings.TrimSuffix(strings.ToLower(*dst), "/")
	if u, err := url.Parse(*dst); err != nil || *dst != u.Scheme+"://"+u.Host {
		return errors.New("expected a URL with no path, such as https://dragon-head.example.com")
	}
	return nil
}

// setWebhookKey reads a secret as Standard Webhooks writes one. Its libraries also take it without the prefix.
func (c *Config) setWebhookKey(v value) error {
	var secret string
	if err := v.text(&secret); err != nil {
		return err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return errors.New("expected whsec_ and 24 to 64 bytes in base64, such as `openssl rand -base64 32` prints")
	}
	c.Approval.WebhookKey = key
	return nil
}

func (c *Config) setSlackReviewers(v value) error {
	table, ok := v.raw.(map[string]any)
	if !ok {
		return errors.New(`expected a table of Slack user id = "reviewer's name"`)
	}
	c.HITLBridge.Reviewers = map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(table)) {
		var name string
		if err := (value{raw: table[id]}).text(&name); err != nil || name == "" {
			return within("."+id, errors.New("expected a reviewer's name in quotes"))
		}
		c.HITLBridge.Reviewers[strings.ToUpper(id)] = name
	}
	return nil
}

func (c *Config) checkPeople() error {
	if !c.Approval.ElicitationSet {
		c.Approval.Elicitation = c.NATSURL == ""
	}
	switch b, con := c.HITLBridge, c.Console; {
	case b.Enabled && (b.SlackSigningSecret+b.SlackAppToken == "" || b.SlackBotToken == "" || b.SlackChannel == ""):
		return errors.New("hitl_bridge.enabled needs SLACK_SIGNING_SECRET, SLACK_BOT_TOKEN and SLACK_CHANNEL in the environment; for Socket Mode, SLACK_APP_TOKEN takes the secret's place")
	case c.Approval.WebhookURL != "" && c.Approval.WebhookKey == nil:
		return errors.New("approval.webhook_url needs APPROVAL_WEBHOOK_SECRET in the environment")
	case con.OIDCIssuer != "" && (con.OIDCClientID == "" || len(con.OIDCReviewers) == 0):
		return errors.New("console.oidc_issuer needs console.oidc_client_id and console.oidc_reviewers")
	case b.Enabled && c.Approval.TrustClient:
		c.Approval.TrustClient = false
		c.Warnings = append(c.Warnings, "approval.trust_client is ignored while hitl_bridge.enabled is on")
	}
	return nil
}
