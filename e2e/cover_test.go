package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

const holdSubmit = `[{"id": "orders", "role": "button", "text_regex": "submit", "action": "require_human_approval", "scope": {"type": "action_only"}}]`

func TestAnApprovedClickCoversOnlyTheFormThatWasShown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onsubmit, request string
		covered           bool
	}{
		"its form":        {``, "POST /orders/7", true},
		"by a script":     {`post('/api', JSON.stringify({order: Object.fromEntries(new FormData(this))})); return false`, "POST /api", true},
		"another payee":   {`this.to.value = 'kai'`, "POST /orders/7", false},
		"another record":  {`this.action = '/orders/8'`, "POST /orders/8", false},
		"another request": {`post('/newsletter', 'join=1'); return false`, "POST /newsletter", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := rig.NewHome(t)
			v := visitFrom(home.Env("POLICY_FILE="+home.Write("rules.json", holdSubmit)), `<script>const post = (path, body) => fetch(path, {method: 'POST', body})</script>
				<form method=post action=/orders/7 onsubmit="`+c.onsubmit+`"><input name=to value=kim><textarea name=note>Two`+"\n"+`lines</textarea><button>Submit</button></form>`)
			id := v.Held(v.On("click", "Submit", nil))
			says(t, v.Run("approvals", "show", id), "the request that it sends")
			v.Run("approvals", "approve", id)
			outcome := v.Ask().In("result")
			if !c.covered {
				v.Held(outcome)
				v.arrived(c.request, 0)
				return
			}
			v.OK(outcome)
			v.arrived(c.request, 1)
			says(t, v.Run("audit", "tail", "-n", "1000"), "approved by the grant of "+id)
		})
	}
}

func TestAPaymentWithOtherWritesAroundItAsksOnceAndPaysOnce(t *testing.T) {
	v := visit(t, `<button id=b>Pay $900</button><script>const post = (path, body) => fetch(path, {method: 'POST', body})
		b.onclick = async () => { await post('/stock', 'sku=1'); await post('/step', 'amount=900'); await post('/done', 'order=1'); await post('/step', 'order=1') }</script>`)
	v.Run("approvals", "approve", v.Held(v.On("click", "Pay $900", nil)))
	says(t, v.Run("approvals", "show", v.Held(v.Ask().In("result"))), "/step", `order = "1"`)
	for _, path := range []string{"/stock", "/step", "/done"} {
		v.arrived("POST "+path, 1)
	}
}

// userList asks "Are you sure?" before it deletes users. Its question is about those that were ticked, and extra.
func userList(extra string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		form := `<label><input type=checkbox name=selected value=7>Kim</label> <label><input type=checkbox name=selected value=8>Kai</label>
			<input type=hidden name=index value=0><button>Mene</button>`
		switch {
		case r.PostFormValue("post") != "":
			form = "Valmis"
		case r.Method == http.MethodPost:
			form = extra + `<input type=hidden name=post value=yes><button>Olen varma</button>`
			for _, id := range r.PostForm["selected"] {
				form += fmt.Sprintf(`<input type=hidden name=selected value=%q>`, id)
			}
		}
		rig.HTML(`<form method=post><input type=hidden name=action value=delete_selected>`+form+`</form>`)(w, r)
	}
}

func TestADeletionOverTwoPagesAsksOnce(t *testing.T) {
	t.Parallel()
	for name, extra := range map[string]string{"the same users": "", "one more": `<input type=hidden name=selected value=9>`} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, "<a href=/users/>Users</a>", rig.Routes{"/users/": userList(extra)})
			v.Click("Users")
			v.OK(v.On("check", "Kim", nil))
			v.OK(v.On("check", "Kai", nil))
			held := v.On("click", "Mene", nil)
			says(t, v.Run("approvals", "show", v.Held(held)), "asks to confirm this same deletion")
			v.approve(held)
			confirmed := v.On("click", "Olen varma", nil)
			if extra != "" {
				v.Held(confirmed)
				v.arrived("POST /users/", 1)
				return
			}
			v.OK(confirmed)
			if got := v.site.Bodies("POST /users/"); len(got) != 2 || !strings.Contains(got[1], "post=yes&selected=7&selected=8") || prompts(v.Home) != 1 {
				t.Errorf("after %d prompts the site has had %q", prompts(v.Home), got)
			}
			says(t, v.Run("audit", "tail", "-n", "1000"), "approved by the grant of "+v.Held(held))
		})
	}
}
