package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func onEachBackend(t *testing.T, test func(*testing.T, *Vault)) {
	t.Run("folder", func(t *testing.T) { test(t, Open(&config.Config{Home: t.TempDir()}, nil)) })
	t.Run("stream", func(t *testing.T) {
		b := testkit.NewBus(t)
		test(t, Open(&config.Config{NATSURL: b.URL, KeysDir: b.KeysDir}, b.As(bus.Operator)))
	})
}

func setSecret(t *testing.T, v *Vault, name string) error {
	return v.SetSecret(t.Context(), Secret{Header: Header{Name: name, Callers: []string{"agent"}}, Origins: []string{"https://a.test"}, Value: "value of " + name})
}

func values(t *testing.T, v *Vault) (values []string) {
	t.Helper()
	secrets, err := v.AllSecrets(t.Context())
	testkit.Must(t, err)
	for _, s := range secrets {
		values = append(values, s.Value)
	}
	return values
}

var sample = State{
	Cookies: []Cookie{
		{Name: "theme", Value: "dark", Domain: ".example.com", Path: "/settings", Expires: 4102444800.5},
		{Name: "sid", Value: "made-up-session", Domain: "app.example.com", Path: "/", HTTPOnly: true, Secure: true, SameSite: "Lax"},
	},
	Storage: map[string]Storage{"https://app.example.com": {"draft": json.RawMessage(`"café \ud800"`)}},
}

// The files in testdata/v1 are never rewritten: they stand for the vaults that users have.
func TestTheFirstFormatStillOpens(t *testing.T) {
	v := Open(&config.Config{Home: "testdata/v1"}, nil)
	s, err := v.Secret(t.Context(), "SHOP", "agent")
	same(t, []any{s.Name, s.Value, s.Origins, err}, []any{"Shop", "made-up-password", []string{"https://app.example.com"}, nil})
	s, err = v.Secret(t.Context(), "code", "whoever")
	testkit.Must(t, err)
	code, err := s.Text(time.Unix(59, 0))
	same(t, []any{code, err}, []any{"94287082", nil})
	p, err := v.Profile(t.Context(), "work", "agent")
	same(t, []any{p.State, err}, []any{sample, nil})
	_, err = v.Profile(t.Context(), "work", "whoever")
	same(t, errors.Is(err, ErrNotFound), true)
}

func TestWhatCannotBeReadIsNamedAndNeverReplaced(t *testing.T) {
	onEachBackend(t, func(t *testing.T, v *Vault) {
		testkit.Must(t, errors.Join(setSecret(t, v, "a"), setSecret(t, v, "b")))
		other, err := v.backend.Read(t.Context(), "secret", "b")
		testkit.Must(t, err)
		later := slotOf(Secrets, "a")
		keys, err := v.keys.load()
		testkit.Must(t, err)
		future, err := later.encrypt(keys[0], []byte(`{"version": 3, "slot": "secret a", "item": {}}`))
		testkit.Must(t, err)
		for _, c := range []struct {
			data []byte
			why  string
		}{{other, "secret a is damaged"}, {other[:len(other)-1], "secret a is damaged"}, {future, "upgrade Dragon Head"}} {
			testkit.Must(t, v.backend.Change(t.Context(), "secret", "a", func([]byte) ([]byte, error) { return c.data, nil }))
			failsWith(t, setSecret(t, v, "a"), c.why)
			readable, err := v.AllSecrets(t.Context())
			failsWith(t, err, c.why)
			same(t, len(readable), 1)
		}
		testkit.Must(t, errors.Join(v.Remove(t.Context(), Secrets, "A"), setSecret(t, v, "a")))

		testkit.Must(t, os.Remove(v.keys.file))
		failsWith(t, setSecret(t, v, "c"), "key is missing")
		v.keys.text, _ = NewKey()
		failsWith(t, setSecret(t, v, "c"), "another key")
	})
}

// failing is a backend whose process dies after some writes.
type failing struct {
	items.Store
	writes int
}

func (f *failing) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	if f.writes--; f.writes < 0 {
		return errors.New("cut short")
	}
	return f.Store.Change(ctx, kind, name, change)
}

func TestARotationThatIsCutShortLosesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, v *Vault) {
		testkit.Must(t, errors.Join(setSecret(t, v, "a"), setSecret(t, v, "b"), setSecret(t, v, "c")))
		want := values(t, v)
		for writes := range 3 {
			old, err := os.ReadFile(v.keys.file)
			testkit.Must(t, err)
			_, err = (&Vault{&failing{v.backend, writes}, v.keys}).Rotate(t.Context())
			failsWith(t, err, "keeps both keys")
			same(t, values(t, v), want)

			items, err := v.Rotate(t.Context())
			keys, _ := v.keys.load()
			same(t, []any{items, err, len(keys), values(t, v)}, []any{3, nil, 1, want})
			opened, _ := (&Vault{v.backend, keySource{text: string(old)}}).AllSecrets(t.Context())
			same(t, len(opened), 0)
		}
	})
}

func TestSessionsThatSaveDuringRotationsLoseNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, v *Vault) {
		p, err := v.CreateProfile(t.Context(), Profile{Header: Header{Name: "work"}}, "agent", false)
		testkit.Must(t, err)
		var racing sync.WaitGroup
		for i := range 12 {
			racing.Go(func() {
				_, err := v.SaveChanges(t.Context(), "work", p.ID, State{}, State{Cookies: []Cookie{{Name: fmt.Sprint(i)}}})
				if err == nil && i%3 == 0 {
					_, err = v.Rotate(t.Context())
				}
				same(t, err, nil)
			})
		}
		racing.Wait()
		saved, err := v.Profile(t.Context(), "work", "agent")
		same(t, []any{len(saved.Cookies), err}, []any{12, nil})

		_, err = v.CreateProfile(t.Context(), Profile{Header: Header{Name: "work"}}, "someone else", true)
		testkit.Must(t, err)
		_, err = v.SaveChanges(t.Context(), "work", p.ID, State{}, sample)
		failsWith(t, err, "replaced")
		saved, err = v.Profile(t.Context(), "work", "agent")
		same(t, []any{len(saved.Cookies), err}, []any{0, nil})
	})
}

func TestOnlyTheOwnerCanReadTheFiles(t *testing.T) {
	home := t.TempDir()
	testkit.Must(t, setSecret(t, Open(&config.Config{Home: home}, nil), "a"))
	for _, name := range []string{"vault", "vault.key", "vault/secret.a.age"} {
		info, err := os.Stat(filepath.Join(home, name))
		testkit.Must(t, err)
		same(t, info.Mode().Perm()&0o077, os.FileMode(0))
	}
}
