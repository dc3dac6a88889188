package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// databaseSite has a page for each script, which runs it with testdata/indexeddb.js and shows what it returns, and then "Done".
func databaseSite(t *testing.T, scripts map[string]string) *rig.Site {
	routes := rig.Routes{"/lib.js": func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/indexeddb.js") }}
	for path, script := range scripts {
		routes[path] = rig.HTML(`<body><script src="/lib.js"></script><script>(async () => {` + script + `})().catch(String).then(text => say((text ?? "") + " Done"))</script>`)
	}
	return rig.NewSite(t, routes)
}

// run loads a page of a databaseSite, and returns its text and what the session has said of its profile by the end.
func (p profiled) run(url string) (text, notSaved string) {
	p.T.Helper()
	in := p.In(p.handle)
	notSaved = in.Open(url).Str("profile_not_saved")
	testkit.Eventually(p.T, "the page is done", func() bool {
		text = in.Read(obj{}).Str("page")
		return strings.Contains(text, "Done")
	})
	return text, notSaved + in.Open(url+"/../elsewhere").Str("profile_not_saved")
}

func (p profiled) shows(url string, texts ...string) profiled {
	p.T.Helper()
	text, notSaved := p.run(url)
	if notSaved != "" {
		p.T.Error(notSaved)
	}
	hasAll(p.T, text, texts...)
	return p
}

func TestAProfileKeepsIndexedDB(t *testing.T) {
	t.Parallel()
	site := databaseSite(t, map[string]string{
		"/fill": `await storeKinds()`, "/in": `await signIn("ann")`, "/who": `return whoIsIn()`, "/check": `return checkKinds()`,
		"/people": `return (await indexedDB.databases()).length == 2 && (await all(await openKinds(), "people")).length + " people"`,
		"/out":    `await signOut(); await answer(indexedDB.deleteDatabase("bare"))`,
	})
	home := rig.NewHome(t)
	home.Run("profile", "create", "work")
	first := openProfile(home.Agent())
	idle := openProfile(first.Agent)
	first.shows(site.URL + "/fill")
	testkit.Eventually(t, "the large database has been saved in the background", func() bool {
		later := openProfile(first.Agent)
		defer later.close()
		text, _ := later.run(site.URL + "/people")
		return strings.Contains(text, "2 people")
	})
	first.shows(site.URL + "/in")            // a small one is saved before the call returns
	idle.shows(site.URL+"/who", "User none") // it makes the same database, empty
	testkit.Must(t, first.Cmd.Process.Kill())

	stored := func() string {
		data, err := os.ReadFile(filepath.Join(home.Dir, "state", "vault", "profile.work.age"))
		testkit.Must(t, err)
		return string(data)
	}
	requests, before := site.Total(), stored()
	second := openProfile(home.Agent())
	if site.Total() != requests {
		t.Error("restoring sent a request")
	}
	second.shows(site.URL+"/who", "User ann with [SECRET_1]")
	if stored() != before {
		t.Error("the profile was written by a session that had changed nothing")
	}
	second.shows(site.URL+"/check", "Versions bare3 firebaseLocalStorageDb1 kinds7. Facts 1 2 true 3. Wrong none of 18.")
	hasAll(t, home.Run("profile", "list", "--json"), `"indexed_db":["`+site.URL)
	second.shows(site.URL + "/out").close()
	openProfile(second.Agent).shows(site.URL+"/who", "User none").shows(site.URL+"/check", "Versions firebaseLocalStorageDb1 kinds7. Facts 1 2 true 4. Wrong none")
	lacks(t, "an output", second.Transcript()+home.Log()+home.Run("audit", "export"), "canary")
	noFileHas(t, []string{"canary"}, filepath.Join(home.Dir, "state"))
}

func TestWhatIndexedDBCannotKeepIsNamedAndTheRestIsKept(t *testing.T) {
	t.Parallel()
	site := databaseSite(t, map[string]string{
		"/in": `const make = name => open(name, 1, db => db.createObjectStore("s"));
			let deep = {}; for (let i = 0; i < 150; i++) deep = {deep};
			const odd = [await signingKey(false), new DOMPoint(), deep, "plain"];
			await write(await make("odd"), "s", s => odd.forEach((value, i) => s.put({value}, i)));
			await write(await make("private name"), "s", s => s.put(new Blob([new Uint8Array(900_000)]), 1));
			await signIn("ann"); localStorage.a = "kept"`,
		"/who": `const odd = await all(await open("odd"), "s");
			return [await whoIsIn(), localStorage.a, odd.map(o => o.value), (await indexedDB.databases()).length].join(" ")`,
		"/stuck": `window.held = await open("odd"); indexedDB.open("odd", 2); await signIn("bob")`,
	})
	home := rig.NewHome(t)
	home.Run("profile", "create", "work")
	p := openProfile(home.Agent())
	_, notSaved := p.run(site.URL + "/in")
	hasAll(t, notSaved, "IndexedDB of "+site.URL, "CryptoKey", "cannot be copied", "nested more than 100", "more than 1 MiB", "the rest was saved")
	p.shows(site.URL + "/who").close() // it is said once
	hasAll(t, home.Log(), "CryptoKey")
	lacks(t, "a notice", notSaved+home.Log(), "private name")

	// A database that waits for an upgrade stays as it was, and does not hold up the others.
	p = openProfile(p.Agent).shows(site.URL+"/who", "User ann", "kept plain 2")
	in := p.In(p.handle)
	notSaved = in.Open(site.URL + "/stuck").Str("profile_not_saved")
	testkit.Eventually(t, "it is called busy", func() bool {
		notSaved += in.OK(in.Act(obj{"action": "press", "value": "Tab"})).Str("profile_not_saved")
		return strings.Contains(notSaved, "busy")
	})
	openProfile(p.Agent).shows(site.URL+"/who", "User bob", "kept plain 2")
}

func TestCallsDoNotWaitForALargeDatabaseAndItIsStillSaved(t *testing.T) {
	t.Parallel()
	const mail = `const db = await open("mail", 1, db => db.createObjectStore("s"));`
	site := databaseSite(t, map[string]string{
		"/fill":  mail + `await write(db, "s", s => { for (let i = 0; i < 300; i++) s.put("letter", i) })`,
		"/add":   mail + `await write(db, "s", s => s.put("letter", crypto.randomUUID()))`,
		"/count": mail + `return (await all(db, "s")).length + " letters"`,
		// Whoever reads the database now waits for this transaction, and then calls it busy.
		"/busy": mail + `const s = db.transaction("s", "readwrite").objectStore("s"), again = () => s.get(0).onsuccess = again; again()`,
	})
	home := rig.NewHome(t)
	home.Run("profile", "create", "work")
	p := openProfile(home.Agent()).shows(site.URL + "/fill").shows(site.URL + "/add")
	p.close()
	p = openProfile(p.Agent).shows(site.URL+"/count", "301 letters").shows(site.URL + "/add")
	other := home.Agent()
	testkit.Eventually(t, "the background has saved it", func() bool {
		later := openProfile(other)
		defer later.close()
		text, _ := later.run(site.URL + "/count")
		return strings.Contains(text, "302 letters")
	})
	p.close()
	// On a slow machine the background may get there first, and its note goes to the call.
	testkit.Eventually(t, "a call returns without having read it", func() bool {
		p = openProfile(p.Agent)
		in := p.In(p.handle)
		notSaved := in.Open(site.URL + "/busy").Str("profile_not_saved")
		in.Open(site.URL + "/elsewhere")
		in.Call("session", obj{"op": "close"})
		return notSaved == ""
	})
}

func TestPlaywrightsIndexedDBIsImported(t *testing.T) {
	t.Parallel()
	site := databaseSite(t, map[string]string{
		"/who": `const db = await open("auth"), [u] = await all(db, "users");
			return [db.version, u?.id, u?.since.getTime(), u?.salt.join(""), u?.again === u?.roles, typeof u?.big, await all(db, "settings")].join(" ")`,
		"/out": `await write(await open("auth"), "users", s => s.delete("kim"))`,
	})
	text, err := os.ReadFile("../internal/vault/testdata/indexeddb-1.66.json")
	testkit.Must(t, err)
	home := rig.NewHome(t)
	hasAll(t, home.Run("profile", "import", "work", home.Write("state.json", strings.ReplaceAll(string(text), "https://app.example.com", site.URL))), "With IndexedDB: 1")
	p := openProfile(home.Agent()).shows(site.URL+"/who", "2 kim 86400000 123 true bigint [SECRET_1]")
	p.shows(site.URL + "/out").close()
	openProfile(p.Agent).shows(site.URL+"/who", "2 true undefined [SECRET_1]")
}

func TestAnAgentsShellCannotTakeAPersonsLogins(t *testing.T) {
	t.Parallel()
	home, site := strictHome(t), rig.NewSite(t, nil)
	client := home.Client("exec dragon-head mcp", "")
	hasAll(t, client.Shell("dragon-head profile login work "+site.URL), refusedAgent)
	hasAll(t, client.Shell("dragon-head profile import work --from-chrome --site "+site.URL), refusedAgent)
}
