package prose_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/prose"
)

func masked(text string) string {
	m, _ := mask.New(nil) // it has no pattern to refuse
	return prose.Mask(m, text)
}

var sentences = []string{
	"the password is %s", "Password: %s", "password=%s and go on", "Log in with password %s, then pay.", "pw %s", "use %s as the password",
	"The password for the admin account is %s.", `my passphrase is "%s" (keep it)`, "change the password to %s please", "the password is now %s",
	"sign in as admin / %s", `{"user": "bo", "password": "%s"}`, "DB_PASSWORD=%s", "password:\n%s\nthanks", "Passwort ist %s", "open https://bo:%s@wiki.test/",
}

func TestWhatASentenceGivesAsASecretIsMasked(t *testing.T) {
	for _, sentence := range sentences {
		for _, secret := range []string{"hunter2", "sunshine", "Tr0ub4dor&3", "correct-horse-battery-staple", "559021", "пароль77"} {
			if got := masked(fmt.Sprintf(sentence, secret)); strings.Contains(got, secret) || !strings.Contains(got, "[SECRET") {
				t.Errorf("%q", got)
			}
		}
	}
	for text, want := range map[string]string{
		"the code is 559 021, be quick":            "the code is [SECRET_1] [SECRET], be quick",
		"PIN 4821 for card 4111 1111 1111 1111":    "PIN [SECRET_1] for card [CARD_1]",
		"pin for card 4111 1111 1111 1111 is lost": "pin for card [CARD_1] is lost",
		"cvv 123":                                   "cvv [SECRET_1]",
		"try Tr0ub4dor&3":                           "try [SECRET]",
		"the password is 'open sesame now', go":     "the password is '[SECRET]', go",
		"API key 9f8a7b6c5d4e":                      "API key [SECRET_1]",
		"log in as bo@example.com with Winter2026x": "log in as [EMAIL_1] with [SECRET]",
	} {
		if got := masked(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"Reset the password for Bob", "The password is wrong. Try invoice 4410.", "I need a person to enter the password and sign in", "Pay invoice INV-2041 for $900.00",
		"Use the postal code 94107", "the password field is empty", "use the password to log in at wiki.example.com", "Review commit 5defb97 in the code",
		"The password is [SECRET_1]", "type {{secret.BANK}} as the password", "Please enter the verification code", "Receipt seen: it's fine", "Sign in and file the Q3 report",
	} {
		if got := masked(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAGeneratedPasswordIsMaskedInEverySentence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Za-z]{2,8}[0-9][A-Za-z0-9!$%&*_-]{3,12}[a-z0-9]`).Draw(t, "secret")
		if got := masked(fmt.Sprintf(rapid.SampledFrom(sentences).Draw(t, "sentence"), secret)); strings.Contains(got, secret[1:]) {
			t.Fatalf("%q", got)
		}
	})
}

func TestOnlyAStatedSecretIsSoughtOnLaterPages(t *testing.T) {
	m, _ := mask.New(nil)
	prose.Mask(m, "Reset the password of jdoe2024x. Sign in with password hunter2x.")
	if got := m.Text("jdoe2024x hunter2x", ""); got != "jdoe2024x [SECRET_1]" {
		t.Error(got)
	}
}

func TestUnnumbered(t *testing.T) {
	if got := prose.Unnumbered("[EMAIL_1] and [ORDER_ID_12] in [A]"); got != "[EMAIL] and [ORDER_ID] in [A]" {
		t.Error(got)
	}
}

func FuzzMask(f *testing.F) {
	for _, sentence := range sentences {
		f.Add(sentence)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := masked(text); !utf8.ValidString(got) {
			t.Errorf("%q", got)
		}
	})
}
