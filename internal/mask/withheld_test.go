package mask

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAWithheldValueIsMaskedInEachSpellingAndCannotBeTyped(t *testing.T) {
	whole := regexp.MustCompile(`^« \[SECRET_\d+\] »$`)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-zA-Z][a-zA-Z0-9@/&!é]{3,40}`).Draw(t, "value")
		m := newMasker(t, nil)
		m.Withhold(value)
		for _, spelling := range []string{
			value, strings.ToUpper(value), hex.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value)), url.QueryEscape(url.QueryEscape(value)),
		} {
			masked := m.Text("« "+spelling+" »", "")
			if _, _, err := m.Expand(masked); !whole.MatchString(masked) || err == nil {
				t.Fatalf("%q is shown as %q, and typing that gives %v", spelling, masked, err)
			}
		}
	})
}

func TestOnlySecretsMetAfterConfineCannotBeTyped(t *testing.T) {
	m := newMasker(t, nil)
	earlier := m.Secret("an earlier one", "")
	m.Confine()
	if _, _, err := m.Expand(m.Secret("a piece", "")); err == nil {
		t.Error("a later secret could be typed")
	}
	plain, _, err := m.Expand(earlier + m.Text(" kim@example.com", ""))
	equal(t, []any{plain, err}, []any{"an earlier one kim@example.com", nil})
}

func TestAFullVaultFitsTheIndex(t *testing.T) {
	for _, size := range []int{maxRespelt, 2048} {
		m := newMasker(t, nil)
		for i := range 200 {
			m.Withhold(fmt.Sprintf("%03daZ !", i) + strings.Repeat("/", size-7))
		}
		if !m.known.hasSpareRoom("") {
			t.Errorf("200 values of %d bytes take over half of the index", size)
		}
	}
}
