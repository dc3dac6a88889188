//go:build faults

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var seed = flag.Uint64("seed", 1, "orders the faults, and picks their moments and victims")

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

const (
	sessions = 20
	// frozenFor outlasts an election, and the silence after which a worker counts as dead.
	frozenFor = 15 * time.Second
)

// What a fault can strike, apart from a service.
const (
	chromium = "Chromium"
	leader   = "the log's leader"
	follower = "another NATS node"
)

type fault struct {
	freeze bool
	target string
}

func (f fault) String() string {
	if f.freeze {
		return "freeze " + f.target
	}
	return "kill " + f.target
}

func plan(random *rand.Rand) (faults []fault) {
	for _, target := range slices.Concat(services, []string{leader}) {
		faults = append(faults, fault{target: target})
	}
	if testing.Short() {
		faults = append(faults, fault{freeze: true, target: "hitl"})
	} else {
		faults = append(faults, fault{target: follower}, fault{target: chromium})
		for _, target := range slices.Concat(services, []string{leader, follower}) {
			faults = append(faults, fault{freeze: true, target: target})
		}
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func TestABusyTeamSurvivesEachFault(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	m := startTeam(t, random)
	m.checkRacingWrites()
	w := startWitness(m)
	l := startLoad(m)
	l.awaitProgress()
	t.Logf("%-26s %s", "no fault", l.lap())
	for _, f := range plan(random) {
		<-time.After(time.Duration(random.IntN(500)) * time.Millisecond) // the random moment
		mend := m.strike(f)
		thaw := time.After(frozenFor)
		// The rest carry on without the victim. Only a frozen edge keeps the calls that it has been sent.
		if f != (fault{freeze: true, target: "mcp-edge"}) {
			l.awaitProgress()
		}
		if f.freeze && !testing.Short() {
			<-thaw
		}
		mend()
		if m.awaitHealth(); f.freeze {
			l.awaitProgress() // whatever the victim does with its stale work has had its chance
		}
		t.Logf("%-26s %s", f, l.lap())
	}
	l.stop()
	w.stop()
	check(m, l, w)
}

// checkRacingWrites covers what only a cluster does: it refuses a conditional write while another on the same condition is being replicated.
func (m *team) checkRacingWrites() {
	conn, scope := m.cluster.As(events.Browser), events.Scope{Session: "racing"}
	errs := make([]error, 10)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			_, errs[i] = conn.PublishUnless(m.T.Context(), events.KindSessionLost, scope, events.EffectWithdrawn{Reason: fmt.Sprint(i)})
		})
	}
	wg.Wait()
	for _, err := range errs {
		testkit.Must(m.T, err)
	}
}
