//go:build faults

package faults

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	seed     = flag.Uint64("seed", 1, "orders the faults, and picks their moments and victims")
	only     = flag.String("faults", "", "a regular expression for the faults to bring about")
	sessions = flag.Int("agents", 20, "how many agents work at once")
)

// outlast is longer than an election, and than the silence after which a worker counts as dead.
const outlast = 15 * time.Second

// What a fault can strike, apart from a service.
const (
	chromium = "Chromium"
	leader   = "the log's leader"
	follower = "another NATS node"
)

// fault is one thing that goes wrong.
type fault struct {
	name string
	// strike brings it about, and returns what mends it.
	strike func(*team) (mend func())
	// lingers says that the victim stays alive, and comes back with stale work.
	lingers bool
	// halts says that some agents cannot go on until it is mended.
	halts bool
}

func each(targets []string, kind func(target string) fault) (faults []fault) {
	for _, target := range targets {
		faults = append(faults, kind(target))
	}
	return faults
}

func TestABusyTeamSurvivesKillsAndFreezes(t *testing.T) {
	everyone := slices.Concat(services, []string{leader, follower})
	faults := slices.Concat(each(everyone, kill), []fault{kill(chromium)}, each(everyone, freeze))
	if testing.Short() {
		faults = append(each(services, kill), kill(leader), freeze("hitl"), isolate(leader))
	}
	m := startTeam(newHome(t))
	m.checkRacingWrites()
	m.survive(m.shuffled(faults))
}

func (m *team) shuffled(faults []fault) []fault {
	m.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// survive brings one fault after another on a busy team, and then checks what the site and the log hold.
func (m *team) survive(faults []fault) history {
	wanted, err := regexp.Compile(*only)
	testkit.Must(m.T, err)
	w := startWitness(m)
	l := startLoad(m)
	l.awaitProgress()
	m.T.Logf("%-38s %s", "no fault", l.lap())
	for _, f := range faults {
		if !wanted.MatchString(f.name) {
			continue
		}
		<-time.After(time.Duration(m.random.IntN(500)) * time.Millisecond) // the random moment
		mend := f.strike(m)
		over := time.After(outlast)
		if !f.halts {
			l.awaitProgress() // the rest carry on without the victim
		}
		if f.lingers && !testing.Short() {
			<-over
		}
		mend()
		if m.awaitHealth(); f.lingers {
			l.awaitProgress() // whatever the victim does with its stale work has had its chance
		}
		m.T.Logf("%-38s %s", f.name, l.lap())
	}
	l.stop()
	w.stop()
	return check(m, l, w)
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
