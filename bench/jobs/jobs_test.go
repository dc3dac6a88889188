//go:build apps

package jobs

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/apps"
)

// The job: sign in, find one issue of 45, comment on it, close it, and open a follow-up.
func TestGitea(t *testing.T) {
	gitea := apps.NewGitea(t)
	gitea.Post("user/repos", obj{"name": "app", "auto_init": true})
	for n := 1; n <= 45; n++ {
		gitea.Post("repos/boss/app/issues", obj{"title": fmt.Sprintf("Task%02d", n), "body": "The export is slow."})
	}
	measure(t, strings.TrimSuffix(gitea.URL, "/"), filepath.Join(gitea.Dir, "gitea.db"), func(n int) job {
		issue, followUp := fmt.Sprintf("Task%02d", n+1), fmt.Sprint("Measure export ", n+1)
		return job{
			turns: []turn{
				{url: gitea.URL + "user/login", shows: "Password"},
				{steps: []step{fill("Username or Email Address", "boss"), submit("Password", apps.GiteaPassword)}, shows: "Repositories", guessed: true},
				{url: gitea.URL + "boss/app/issues", shows: "New Issue"},
				{steps: []step{submit("Search…", issue)}, shows: issue, guessed: true},
				{steps: []step{link(issue)}, shows: "The export is slow."},
				{steps: []step{fill("Leave a comment", "The new index fixes this."), button("Comment")}, shows: "1 comment"},
				{steps: []step{button("Close Issue")}, shows: "Reopen", guessed: true},
				{url: gitea.URL + "boss/app/issues/new", shows: "Create Issue"},
				{steps: []step{fill("Title", followUp), fill("Leave a comment", "Time it with the new index."), button("Create Issue")}, shows: "Close Issue", guessed: true},
			},
			query: fmt.Sprintf(`select is_closed, c.content from issue i join comment c on c.issue_id = i.id and c.type = 0 where name = '%s';
				select is_closed, content from issue where name = '%s'`, issue, followUp),
			want: "1|The new index fixes this.\n0|Time it with the new index.",
		}
	})
}

// The job: sign in, open a page, rewrite it with a summary, and rename the page.
func TestMediaWiki(t *testing.T) {
	wiki := apps.NewMediaWiki(t)
	measure(t, wiki.URL, filepath.Join(wiki.Dir, "wiki.sqlite"), func(n int) job {
		page, renamed := fmt.Sprint("Pueblo_", n+5), fmt.Sprint("Villa ", n+5)
		return job{
			turns: []turn{
				{url: wiki.URL + "/index.php?title=Especial:Entrar", shows: "Contraseña"},
				{steps: []step{fill("Usuario", "Admin"), submit("Contraseña", apps.MediaWikiPassword)}, shows: "MediaWiki se ha instalado"},
				{url: wiki.URL + "/index.php?title=" + page, shows: "Son en agosto."},
				{steps: []step{link("Editar código")}, shows: "Resumen"},
				{steps: []step{fill("Editor de wikitexto", "El mercado abre el lunes."), submit("Resumen:", "Nuevo día de mercado")}, shows: "Esta página se editó"},
				{steps: []step{button("Más")}, shows: "Trasladar", guessed: true},
				{steps: []step{link("Trasladar")}, shows: "Título nuevo"},
				{steps: []step{{role: "field", holds: strings.ReplaceAll(page, "_", " "), value: renamed, enter: true}}, shows: "ha sido trasladada", guessed: true},
			},
			query: fmt.Sprintf(`select page_is_redirect from page where page_title = '%s';
				select old_text from page join slots on slot_revision_id = page_latest join content on content_id = slot_content_id
				join text on 'tt:' || old_id = content_address where page_title = 'Villa_%d'`, page, n+5),
			want: "1\nEl mercado abre el lunes.",
		}
	})
}
