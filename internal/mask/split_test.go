package mask

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// piecesOf reads a page in which | is a box's edge, ^ is no gap and # is a table's edge. = starts a field, @@ a link, and label>> labels either.
func piecesOf(page string) (pieces []Piece) {
	for gap := NoGap; ; {
		end := indexAny(page, "|^#")
		p := Piece{Text: page[:end], Gap: gap}
		if label, text, ok := strings.Cut(p.Text, ">>"); ok {
			p.Label, p.Text = label, text
		}
		p.Text, p.Field = strings.CutPrefix(p.Text, "=")
		p.Text, p.Public = strings.CutPrefix(p.Text, "@@")
		pieces = append(pieces, p)
		if end == len(page) {
			return pieces
		}
		gap, page = Gap(strings.IndexByte("^|#", page[end])), page[end+1:]
	}
}

func shownAs(m *Masker, page string) string {
	pieces := piecesOf(page)
	m.Tokens(pieces, "")
	replaced := Replace(pieces, m.Split(pieces, ""), func(c Cut) string {
		if c.Continues {
			return "…"
		}
		return c.Placeholder
	})
	texts := make([]string, len(pieces))
	for i, p := range pieces {
		text, ok := replaced[i]
		if !ok {
			text = p.Text
		}
		texts[i] = m.Text(text, "")
	}
	return strings.Join(texts, "|")
}

func TestSplitValues(t *testing.T) {
	for page, want := range map[string]string{
		"4111^1111^1111^1111":                                        "[CARD_1]|…|…|…",
		"Kim|4111|1111|1111|1111|12/28":                              "Kim|[CARD_1]|…|…|…|12/28",
		"Card|4111|1111|1111|1111|2028":                              "Card|[CARD_1]|…|…|…|2028",
		"4111|-|1111|-|1111|-|1111":                                  "[CARD_1]|…|…|…|…|…|…",
		"Paid with 4111 1111\n1111 1111 today":                       "Paid with [CARD_1]\n… today",
		"4111|1111|1111|1111|5555|5555|5555|4444":                    "[CARD_1]|…|…|…|[CARD_2]|…|…|…",
		"4111|1111|1111|1111|Orders 1200, 3400, 5600, 7800 and 9000": "[CARD_1]|…|…|…|Orders 1200, 3400, 5600, 7800 and 9000",
		"3782|822463|10005":                                          "[CARD_1]|…|…",
		"Card number|41111111|11111111":                              "Card number|[CARD_1]|…",
		"=4111|two|=1111|three|=1111|four|=1111":                     "[CARD_1]|two|…|three|…|four|…",
		"4111|1111|1111|1111#1200|3400|5600|7800|9000":               "[CARD_1]|…|…|…|1200|3400|5600|7800|9000",
		"DE89|3704|0044|0532|0130|00|EUR":                            "[IBAN_1]|…|…|…|…|…|EUR",
		"Mail|kim|@|example|.|com|Admin":                             "Mail|[EMAIL_1]|…|…|…|…|Admin",
		"Mail|kim.|lee@|example.com|Admin":                           "Mail|[EMAIL_1]|…|…|Admin",
		"ki^m@exa^mple.com":                                          "[EMAIL_1]|…|…",
		"To|k|i|m|@|b|.|c|o|m|Admin":                                 "To|[EMAIL_1]|…|…|…|…|…|…|…|…|Admin",
		"Kim|kim@example.com|Admin":                                  "Kim|[EMAIL_1]|Admin",
		"Phone|415|555|2671":                                         "Phone|[PHONE_1]|…|…",
		"Phone|+44 20 7946 0958|12":                                  "Phone|[PHONE_1]|12",
		"SSN>>=078|=05|=1120":                                        "[SSN_1]|…|…",
		"Step|1|5|5|9|0|2|1":                                         "Step|1|[SECRET_1]|…|…|…|…|…",
		"=5|=5|=9|=0|=2|=1":                                          "[SECRET_1]|…|…|…|…|…",
		"You gave 559 021, 559-021 and 5 5 9 · 0 2 1.":               "You gave [SECRET_1], [SECRET_1] and [SECRET_1].",
		"North|415|555|2671|+5|1200|3400|1559 0213":                  "North|415|555|2671|+5|1200|3400|1559 0213",
		"A|4111|1111|1111|1111|B|1200|3400|5600|7800|9000":           "A|4111|1111|1111|1111|B|1200|3400|5600|7800|9000",
	} {
		m := newMasker(t, nil)
		m.Withhold("559021")
		equal(t, shownAs(m, page), want)
	}
}

func TestTablesOfNumbersStayReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var cells []string
		columns := 4 + random.IntN(5)
		for row := range 5 + random.IntN(30) {
			cells = append(cells, fmt.Sprintf("Region %c", 'A'+row%26))
			for range columns {
				cells = append(cells, fmt.Sprint(1000+random.IntN(9000)))
			}
		}
		page := strings.Join(cells, "|")
		equal(t, shownAs(newMasker(t, nil), page), page)
	}
}

func TestAWithheldValueIsFoundHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[g-z0-9][a-zA-Z0-9é!$%*]{5,40}`).Draw(t, "secret")
		page := "Yours"
		for i, r := range secret {
			if i == 0 {
				page += "|"
			} else {
				page += rapid.SampledFrom([]string{"", "^", "|", " ^", "|-|", "\n"}).Draw(t, "gap")
			}
			page += string(r)
		}
		m := newMasker(t, nil)
		m.Withhold(secret)
		if got := shownAs(m, page+"|Next"); strings.Trim(got, "|…-\n ") != got || strings.Trim(got[len("Yours|[SECRET_1]"):], "|…-\n ") != "Next" {
			t.Fatalf("%q became %q", page, got)
		}
	})
}

const (
	hexToken = "9f2c41d07be3a85c6e1f0d94b7a2c3e58d60f1ab"
	commits  = "|1c0ffee07be3a85c6e1f0d94b7a2c3e58d60f1ab|Tidy up|2c0ffee07be3a85c6e1f0d94b7a2c3e58d60f1ab"
)

func TestTokensThatAPagePresents(t *testing.T) {
	for page, token := range map[string]string{
		"Your new token has been generated. Copy it now as it will not be shown again.|%s|Latest commit|1c0ffee07be3a85c6e1f0d94b7a2c3e58d60f1ab": hexToken,
		"Ein neuer Token wurde generiert. Kopiere diesen, da er nicht erneut angezeigt wird.|%s":                                                  hexToken,
		"新しいトークンを生成しました。 今すぐコピーしてください。|%s":                                                                                                        hexToken,
		"%s|Make sure to copy your access token now. You won't see it again!":                                                                     hexToken,
		"3c0ffee07be3a85c6e1f0d94b7a2c3e58d60f1ab|Your new token has been generated. Copy it now.|%s" + commits:                                   hexToken,
		"Clé API>>=%s":    hexToken,
		"API key|%s|Copy": "550e8400-e29b-41d4-a716-446655440000",
		"Client ID|0a1b2c3d4e5f60718293|Client secret|%s": "gto_k3vq7x2mzp4w6yb5n7c2d4f6h3j5l7",
		"export API_TOKEN=%s":                             "Zk8+q1/Rw3Tt9LmN0pXy7A==",
		"Your new password for Phone is:|=%s|Copy":        "abcd EFGH 1234 ijkl MNOP 6789",
		"Your app password: %s":                           "abcd efgh ijkl mnop",
		"Ufunguo|=%s|Copy":                                "q8Zr2LmX0pWv7TnB4kYc",
		"Token^%s^Copy":                                   hexToken,
		"API key for the build server>>=%s":               hexToken,
		"Signing secret for order events: %s":             hexToken,
		"Secret key|%s":                                   "JBSWYDPEHPKXQZTM",
		"Access token: %s":                                "kxvqzm7pwybncd4fhjlqrstuwx",
		"Your new password is: %s":                        "x7!Kp*9q$Lm2@vB4",
		"Name|Token|ci|Token>>%s":                         hexToken,
	} {
		m := newMasker(t, nil)
		m.Confine()
		got := shownAs(m, fmt.Sprintf(page, token))
		if strings.Count(got, "[SECRET") != 1 || m.Text("at "+token, "") != "at [SECRET_1]" {
			t.Errorf("%s became %s", page, got)
		}
		if plain, _, err := m.Expand("[SECRET_1]"); plain != token {
			t.Errorf("%s is typed as %q: %v", page, plain, err)
		}
	}
}

func TestHashesAndIDsStayReadable(t *testing.T) {
	for _, page := range []string{
		"Refresh the token|" + hexToken + commits, "fix: copy the new token to the clipboard|" + hexToken + commits,
		"Fix the token|commit " + hexToken + "|Copy", "Commits|Rotate the secret|" + hexToken + "|Copy", "Token ID: " + hexToken,
		"SHA-256|" + hexToken + "|Copy", "Your API key was created. Keep it safe.|Request ID|550e8400-e29b-41d4-a716-446655440000",
		"Public key: AAAAC3NzaC1lZDI1NTE5AAAAIK3vq7x2", "token: OAuth2AccessTokenProvider", "Password|Save your work here", hexToken + "|Copy",
		"Token: https://example.com/a/0a1b2c3d4e5f60718293a4b5", "API key|release-2026-12-30-final",
		"Primary key: 550e8400-e29b-41d4-a716-446655440000", "Partition key>>" + hexToken + "|Copy", "Public key for the build server: AAAAC3NzaC1lZDI1NTE5AAAAIK3vq7x2",
		"Password|Zugangsdatenverwaltung", "Token: 1700000000000000000", "Fix token for login in commit " + hexToken,
	} {
		_, shown, _ := strings.Cut(page, ">>")
		equal(t, shownAs(newMasker(t, nil), page), cmp.Or(shown, page))
	}
}

func TestTokensSideBySideAreNoListOfHashes(t *testing.T) {
	equal(t, shownAs(newMasker(t, nil), "Live key|"+hexToken+"|Test key|1c0ffee07be3a85c6e1f0d94b7a2c3e58d60f1ab"), "Live key|[SECRET_1]|Test key|[SECRET_2]")
}

func TestALabelledTokenIsMaskedInEveryAlphabet(t *testing.T) {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{digits + "abcdef", digits + lower, digits + upper, upper + "234567", digits + lower + upper, digits + lower + upper + "-_"} {
		missed := 0
		for range 1000 {
			token := make([]byte, 24+random.IntN(41))
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			if shownAs(newMasker(t, nil), "API token: "+string(token)) != "API token: [SECRET_1]" {
				missed++
			}
		}
		if missed > 2 {
			t.Errorf("%d of 1000 tokens of %s were missed", missed, alphabet)
		}
	}
}

func TestAGuessChangesNoNumber(t *testing.T) {
	m := newMasker(t, nil)
	equal(t, m.Text("a@b.io", "")+m.Peek("a@b.io c@d.io")+m.Text("e@f.io", ""), "[EMAIL_1][EMAIL_1] [EMAIL][EMAIL_2]")
}

func FuzzSplit(f *testing.F) {
	f.Add("Card|4111|1111^1111|=1111#k|@|b|.|io|Token: " + hexToken + "|abcd efgh ijkl mnop")
	f.Fuzz(func(t *testing.T, page string) {
		m := newMasker(t, staff)
		m.Withhold("559021")
		shownAs(m, validUTF8(page))
	})
}

// BenchmarkTokens looks through a table of 2,000 ids.
func BenchmarkTokens(b *testing.B) {
	var page strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&page, "cus_Q8zR2LmX0pWv%04d|Orders placed before 17:00 are sent the same day.|$34.50|", i)
	}
	pieces, m := piecesOf(page.String()), newMasker(b, nil)
	for b.Loop() {
		m.Tokens(pieces, "")
	}
}

// BenchmarkSplit looks through 100 KB in short pieces, with one known secret.
func BenchmarkSplit(b *testing.B) {
	const row = "@@Shipping & returns|Orders placed before 17:00 are sent the same day.|1200|$34.50|"
	pieces, m := piecesOf(strings.Repeat(row, 100_000/len(row))), newMasker(b, nil)
	m.Secret("correct horse", "")
	for b.Loop() {
		m.Tokens(pieces, "")
		m.Split(pieces, "")
	}
}
