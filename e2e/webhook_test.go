package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	webhookKey = "a key of more than twenty-four bytes"
	urlSecret  = "secret-in-the-url"
)

// receiver stands in for a Teams workflow and for a webhook's receiver.
type receiver struct {
	*rig.Site
	t       *testing.T
	mu      sync.Mutex
	ids     []string // of every webhook that came
	trouble []http.HandlerFunc
}

func useReceiver(t *testing.T, home *rig.Home, trouble ...http.HandlerFunc) *receiver {
	r := &receiver{t: t, trouble: trouble}
	r.Site = rig.NewSite(t, rig.Routes{"/teams": status(http.StatusAccepted), "/hook": r.hook})
	home.Env("APPROVAL_TEAMS_URL="+r.URL+"/teams?sig="+urlSecret, "APPROVAL_WEBHOOK_URL="+r.URL+"/hook?sig="+urlSecret,
		"APPROVAL_WEBHOOK_SECRET=whsec_"+base64.StdEncoding.EncodeToString([]byte(webhookKey)), "CONSOLE_URL=https://review.example.com")
	return r
}

func (r *receiver) hook(w http.ResponseWriter, request *http.Request) {
	id, mac := request.Header.Get("webhook-id"), hmac.New(sha256.New, []byte(webhookKey))
	_, _ = fmt.Fprintf(mac, "%s.%s.", id, request.Header.Get("webhook-timestamp"))
	_, _ = io.Copy(mac, request.Body)
	if request.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		r.t.Errorf("%s has a wrong signature", id)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids = append(r.ids, id); len(r.trouble) > 0 {
		r.trouble[0](w, request)
		r.trouble = r.trouble[1:]
	}
}

// await returns the first body at a path that has some text.
func (r *receiver) await(path, text string) (body string) {
	r.t.Helper()
	testkit.Eventually(r.t, path+" is sent "+text, func() bool {
		bodies := r.Bodies("POST " + path)
		i := slices.IndexFunc(bodies, func(body string) bool { return strings.Contains(body, text) })
		if i >= 0 {
			body = bodies[i]
		}
		return i >= 0
	})
	return body
}

func TestTeamsAndAWebhookAreToldOfApprovalsAndTakeovers(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Policy(holdRule(oneUse, ""))
	slack, r := home.UseSlack(nil), useReceiver(t, home)
	v := visitFrom(home, markedUpPage)
	id := v.Held(v.On("click", markedUpButton, nil))
	link := `"url":"https://review.example.com/approvals/` + id + `"`

	card := r.await("/teams", link)
	hasAll(t, card, `"contentType":"application/vnd.microsoft.card.adaptive"`, markedUpButton+`\"","type":"TextRun"`, "{{ DATE(")
	hook := r.await("/hook", link)
	hasAll(t, hook, `{"version":1,"type":"approval.requested",`, `"status":"pending"`, markedUpButton)
	hasNone(t, card+hook, "hunter2", "payee@")

	v.Run("approvals", "reject", id, "--note", "no receipt")
	hasAll(t, r.await("/teams", "Approval "+id+" rejected"), "no receipt")
	hasAll(t, r.await("/hook", "approval.resolved"), `"status":"rejected"`, `"channel":"cli"`)
	v.Ask()

	v.Call("ask_human", obj{"reason": "<!here> sign in", "takeover": true, "wait_ms": 100})
	var wish struct{ Data struct{ Session, URL string } }
	testkit.Must(t, json.Unmarshal([]byte(r.await("/hook", "takeover.requested")), &wish))
	link = "https://review.example.com/sessions/" + wish.Data.Session
	hasAll(t, wish.Data.URL, link)
	hasAll(t, r.await("/teams", link), "Agent says (unverified)")
	hasNone(t, slack.Await(link, "&lt;!here&gt; sign in"), "button")
	testkit.Must(t, v.Session.Close())
	slack.Await(link, "*Resolved:*")
	r.await("/hook", "takeover.resolved")
}

func TestAWebhookIsRetriedWithItsIDAndSparedThePast(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	policy := standInPolicy{t, home.UseBus().As(events.Policy)}
	hitl := home.Serve("hitl")
	past := policy.hold(events.ApprovalTerms{})
	home.Run("approvals", "approve", past)
	hitl.Stop()

	// The second answer repeats the URL where Go's client would quote it.
	r := useReceiver(t, home, status(http.StatusFound, "Location", "/elsewhere"), status(http.StatusFound, "Location", "%zz"+urlSecret), status(http.StatusOK), status(http.StatusGone))
	home.Serve("hitl")
	home.Serve("hitl")
	id := policy.hold(events.ApprovalTerms{})
	policy.told(id, "webhook", "pending")
	home.Run("approvals", "approve", id)
	policy.told(id, "teams", "approved")
	testkit.Eventually(t, "the webhook is turned off", func() bool { return strings.Contains(home.Log(), "sending nothing more") })

	r.mu.Lock()
	defer r.mu.Unlock()
	request := "msg_" + id + "_requested_0"
	if want := []string{request, request, request, "msg_" + id + "_resolved_0"}; !slices.Equal(r.ids[:4], want) || r.Hits("POST /teams") != 2 || r.Hits("GET /elsewhere") != 0 {
		t.Errorf("the webhooks were %v, with %d cards and %d redirects followed", r.ids, r.Hits("POST /teams"), r.Hits("GET /elsewhere"))
	}
	hasNone(t, home.Log()+home.Run("audit", "export"), urlSecret)
}
