package audit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

func TestEachSealDecidesThePaddingOfItsLines(t *testing.T) {
	// Each letter is two messages and their seal, by the old release or the new. Each digit says whether a line is padded.
	for sealers, want := range map[string]string{"nnnn": "111111111111", "oo": "000000", "oonn": "000000001111", "nnonn": "111110000001111"} {
		t.Run(sealers, func(t *testing.T) {
			b := testkit.NewBus(t)
			cfg := Config{Bus: b.As(events.Audit), Log: testkit.Logger(t), KeyFile: filepath.Join(t.TempDir(), "seal.key")}
			for _, release := range sealers {
				publish(t, b, "s", events.SessionOpened{})
				_, err := b.As(events.Browser).NATS().Request("dh.effect.started.s", []byte("no event"), testkit.Patience)
				testkit.Must(t, err)
				cfg.paddedFrom = 0
				if release == 'n' {
					cfg.paddedFrom, err = choosePadding(t.Context(), cfg.Bus)
					testkit.Must(t, err)
				}
				testkit.Must(t, cfg.sealOnce(t.Context()))
			}
			keys, err := seal.LoadKeys(cfg.KeyFile)
			testkit.Must(t, err)
			v, got := seal.NewVerifier(seal.Options{Keys: keys.Public()}), ""
			var export, single []string
			testkit.Must(t, Lines(t.Context(), cfg.Bus, func(text []byte) error {
				head, _ := line.ReadHead(text)
				export, got = append(export, string(text)), got+fmt.Sprint(strings.Count(string(text), fmt.Sprintf(`"sequence":"%020d"`, head.Seq)))
				return v.Add(text)
			}))
			if _, err := v.Finish(); err != nil || got != want {
				t.Errorf("the padded lines are %s, and not %s: %v", got, want, err)
			}
			exporter := Exporter{Conn: cfg.Bus}
			testkit.Must(t, Read(t.Context(), cfg.Bus, Query{}, func(r bus.Record) error {
				text, err := exporter.Line(t.Context(), r)
				single = append(single, string(text))
				return err
			}))
			if !slices.Equal(single, export) || sealers == "nnnn" && !slices.IsSorted(export) {
				t.Errorf("one by one the lines are\n%s\nand in the export\n%s", single, export)
			}
		})
	}
}
