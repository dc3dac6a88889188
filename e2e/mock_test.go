package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAMockAnswersInTheSitesPlace(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Policy(`[
		{"id":"real","on":["request"],"path_prefix":"/api/real","action":"allow"},
		{"id":"prices","path_prefix":"/api","action":"mock","response":{"status":201,"body":{"total":"5 €"}}},
		{"id":"page","path_prefix":"/offer","action":"mock","response":{"content_type":"text/html","body":"<h1>Größe</h1>"}}]`)
	other := rig.NewSite(t, nil)
	v := visitFrom(home, `<img src=/api/logo><img src=/api/real><img src=/plain><p id=said></p><script>
		const show = async (answer) => said.append(' Got ' + answer.status + ' ' + (await answer.json()).total);
		fetch('/api/prices').then(show)</script>
		<button onclick="fetch('`+other.URL+`/api/orders', {method: 'PUT', headers: {'X-Own': 'yes'}, credentials: 'include'}).then(show).then(() => said.append(' elsewhere'))">Order</button>`)
	v.told("Got 201 5 €")
	hasAll(t, v.Transcript(), `GET `+v.site.URL+`/api/prices (not sent: rule \"prices\" answered 201`)
	clicked := v.Click("Order")
	hasAll(t, clicked.Text, `"unsent"`, "PUT "+other.URL+"/api/orders (not sent")
	lacks(t, "the result", clicked.Text, `"sent"`)
	v.told("5 € elsewhere")
	hasAll(t, v.Open(v.site.URL+"/offer").Text, "Größe", "not sent")
	for request, n := range map[string]int{"GET /api/logo": 0, "GET /api/prices": 0, "GET /offer": 0, "GET /api/real": 1, "GET /plain": 1} {
		v.arrived(request, n)
	}
	if other.Total() != 0 {
		t.Errorf("the other site had %d requests", other.Total())
	}
	hasAll(t, v.Run("audit", "changes"), "a mock answered", "prices")
	hasAll(t, v.Run("audit", "tail", "--decision", "mock"), "/api/logo", "/offer")
}

func TestAMockAnswersAWebSocketMessage(t *testing.T) {
	t.Parallel()
	v, server := converse(rig.NewHome(t, noDefaults).Policy(`[
		{"id":"buy","on":["request"],"when":"'buy' in request.fields","action":"mock","response":{"body":"Bought for 5 €"}},
		{"id":"drop","on":["request"],"when":"'sell' in request.fields","action":"mock","response":{}}]`),
		`<button onclick='ws.send(JSON.stringify({buy: 1}))'>Buy</button><button onclick='ws.send(JSON.stringify({sell: 1})); ws.send("real")'>Sell</button>`, true)
	clicked := v.Click("Buy")
	v.lists(clicked, "unsent", `(not sent: rule "buy" answered in the site's place)`)
	lacks(t, "the result", clicked.Text, `"sent"`)
	v.told("Echo Bought for 5 €")
	v.lists(v.Click("Sell"), "unsent", `rule "drop"`)
	v.told("Bought for 5 € Echo real")
	server.has(t, "real")
}

func TestARehearsalSendsNoWrite(t *testing.T) {
	t.Parallel()
	rules, err := os.ReadFile("../examples/policy/rehearsal.json")
	testkit.Must(t, err)
	sockets := &socketServer{}
	v := visitFrom(withSkills(rig.NewHome(t), 2, map[string]string{"save": `{"type":"act","action":"click","target":{"name":"Save"},"sends":true}`}).Policy(string(rules)),
		`<img src=/logo><form method=post action=/users/7><input name=town aria-label=Town><button>Save</button></form>
		<button onclick="fetch('/users/7', {method: 'DELETE'})">Delete</button> <a href="/users/7/delete?csrf_token=abc">Remove</a>
		<button onclick="socket.send('{\'type\':\'purge\'}')">Purge</button><script>const socket = new WebSocket('/socket'); socket.onopen = () => document.body.append('Connected')</script>`,
		rig.Routes{"/socket": sockets.serve})
	v.told("Connected")
	v.lists(v.Click("Delete"), "unsent", "rehearse-request")
	v.lists(v.Click("Purge"), "unsent", "rehearse-request")
	hasAll(t, v.Click("Remove").Text, "nothing was sent", "rehearse-form")
	hasAll(t, v.Open(v.site.URL+"/users/7/delete?csrf_token=abc").Text, "nothing was sent")
	v.Open(v.site.URL)
	hasAll(t, v.skill("save", nil).Text, `"completed"`, "POST "+v.site.URL+"/users/7 (not sent")
	messages, _ := sockets.seen()
	if n := v.site.Hits("POST /users/7") + v.site.Hits("DELETE /users/7") + v.site.Hits("GET /users/7/delete") + len(messages); n != 0 {
		t.Errorf("%d writes arrived", n)
	}
	if strings.Contains(v.logged(), `/logo"`) {
		t.Error("an image was put to policy, although no mock could answer it")
	}
}
