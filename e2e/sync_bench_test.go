package e2e

import (
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// BenchmarkExternalSync is what an external NATS server's sync_interval adds to a read and to a plain click.
func BenchmarkExternalSync(b *testing.B) {
	for _, interval := range []string{"2m", "always"} {
		b.Run(interval, func(b *testing.B) {
			server := testkit.NewBus(b, `jetstream { sync_interval: "`+interval+`" }`)
			home := rig.NewHome(b, "NATS_URL="+server.URL, "DRAGON_HEAD_KEYS="+server.KeysDir)
			for _, name := range []string{"audit", "policy", "hitl", "browser"} {
				home.Serve(name)
			}
			v := visitFrom(home, `<button onclick="n.textContent++">Count</button><p id=n>0</p>`)
			for name, call := range map[string]func(){"read": func() { v.Read(obj{}) }, "click": func() { v.Click("Count") }} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						call()
					}
				})
			}
		})
	}
}
