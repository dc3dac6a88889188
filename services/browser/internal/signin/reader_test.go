package signin

import (
	"testing"

	"github.com/dragonhead/dragon-head/internal/vault"
)

func TestAddingAnOriginCopiesNoOther(t *testing.T) {
	var l Login
	l.Cookies = make([]vault.Cookie, 100)
	s := stored{local: vault.Storage{"token": []byte(`"x"`)}}
	if n := testing.AllocsPerRun(10, func() { l.add("https://app.test", s) }); n > 0 || len(l.Storage) != 1 {
		t.Errorf("%v allocations for %d origins", n, len(l.Storage))
	}
}
