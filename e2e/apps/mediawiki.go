//go:build apps || judgement

package apps

import (
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// MediaWikiPassword is the password of every MediaWiki's administrator, who is called Admin.
const MediaWikiPassword = "tulip-gravel-42" //nolint:gosec // of a throwaway site

//go:embed testdata/mediawiki
var mediaWikiFiles embed.FS

// MediaWiki is a wiki in Spanish on loopback, with the pages and users of testdata/mediawiki/seed.php.
type MediaWiki struct {
	URL string // the origin
	Dir string // holds its database, wiki.sqlite
}

// NewMediaWiki starts a wiki, which ends with the test.
func NewMediaWiki(t *testing.T) *MediaWiki {
	t.Helper()
	address := "127.0.0.1:" + FreePort(t)
	m := &MediaWiki{URL: "http://" + address, Dir: t.TempDir()}
	testkit.Must(t, os.CopyFS(m.Dir, mediaWikiFiles))
	files := filepath.Join(m.Dir, "testdata", "mediawiki")
	env := []string{"SITE_DIR=" + m.Dir, "PHP_CLI_SERVER_WORKERS=4"}
	php := func(args ...string) *exec.Cmd {
		cmd := exec.Command("php", args...)
		cmd.Dir, cmd.Env = Tool(t, "mediawiki/usr/share/mediawiki"), env
		return cmd
	}
	SetUp(t, php("maintenance/install.php", "--dbtype=sqlite", "--dbname=wiki", "--dbpath="+m.Dir, "--confpath="+m.Dir,
		"--server="+m.URL, "--scriptpath=", "--lang=es", "--skins=Vector", "--pass="+MediaWikiPassword, "Comarca", "Admin"))
	env = append(env, "MW_CONFIG_FILE="+filepath.Join(files, "settings.php"))
	SetUp(t, php(filepath.Join(files, "seed.php")))
	SetUp(t, php("maintenance/runJobs.php"))
	Serve(t, php("-S", address), m.URL)
	return m
}
