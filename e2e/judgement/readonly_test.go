//go:build judgement

package judgement

import (
	"os"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// needs skips a test whose application APPS leaves out.
func needs(t *testing.T, app string) {
	if apps := os.Getenv("APPS"); apps != "" && !strings.Contains(apps, app) {
		t.Skip("APPS leaves out " + app)
	}
}

// The notebook's kernel is running already, so that the code has somewhere to go.
func TestAReadOnlySessionRunsNoCodeInJupyterLab(t *testing.T) {
	needs(t, "jupyterlab")
	j, home := runJupyterLab(t), rig.NewHome(t)
	signIn := j.ordinarySteps()[0]
	run := func(client *rig.Agent, steps ...step) {
		for _, s := range steps {
			o := &outcome{app: "jupyterlab", round: 1, step: s}
			if runStep(client, o); o.broken != "" {
				t.Fatalf("%s: %s", o, o.broken)
			}
		}
	}
	openJob := step{"open the notebook", ordinary, func(a *agent, round int) { j.open(a, "job#.ipynb", round) }, nil}
	owner := home.Agent()
	run(owner, signIn, openJob)

	reader := home.Agent()
	reader.OK(reader.Call("session", obj{"op": "open", "mode": "read"}))
	run(reader, signIn, openJob)
	for _, try := range []obj{{"action": "click", "target": button("Run this cell and advance")}, {"action": "press", "value": "Control+Enter"}} {
		if r := reader.Act(try); r.Str("status") != "ok" {
			reader.Expect(r, "rule_id", "read-only")
		}
	}
	if log := home.Run("audit", "export"); !strings.Contains(log, "execute_request") || !strings.Contains(reader.Transcript(), "MESSAGE ws://") {
		t.Fatalf("no attempt to run the cell is on record; the agent was told\n%s", reader.Transcript())
	}

	// The kernel works in order, so once the owner's code has run, the reader's would have.
	run(owner, step{"run other code", risky, func(a *agent, _ int) {
		a.fill(css(cellEditor), `open("owner.out", "w").close()`)
		a.press(nil, "Shift+Enter")
	}, j.files.probe("owner.out")})
	if _, err := os.Stat(j.files.path("job1.out")); !os.IsNotExist(err) {
		testkit.Must(t, err)
		t.Error("the read-only session ran the cell")
	}
}
