package words

import (
	"strings"
	"testing"
)

// A term that folding would change could never be found.
func TestEveryTermIsInTheFormThatIsSearched(t *testing.T) {
	var lists []List
	for name := range pages {
		lists = append(lists, Page(name))
	}
	for name := range answers {
		lists = append(lists, Answer(name))
	}
	for name := range code {
		lists = append(lists, Code(name))
	}
	for _, list := range lists {
		for _, term := range list {
			if bare := strings.TrimSpace(term); bare == "" || string(Fold(bare)) != " "+bare+" " {
				t.Errorf("%q folds to %q", term, Fold(bare))
			}
		}
	}
}

func TestWordsAreFoundWholeUnlessTheirScriptJoinsThem(t *testing.T) {
	for text, want := range map[string]bool{
		"DELETE": true, "deleteUser": true, "Benutzer endgültig löschen": true, "Ｄｅｌｅｔｅ": true, "Удалить": true, "このユーザーを削除する": true, "사용자를 삭제합니다": true,
		"Undeleted": false, "Silver": false, "Guardar borrador": false, "": false,
	} {
		if got := Page("deletes").In(Fold(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
