//go:build logins

package logins

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// usePasskey makes a passkey, and then signs in with it.
const usePasskey = `(async () => {
	const challenge = new Uint8Array(16), bytes = buffer => new Uint8Array(buffer).toBase64();
	const made = await navigator.credentials.create({publicKey: {challenge, rp: {name: "Shop"}, user: {id: challenge, name: "ann", displayName: "Ann"},
		pubKeyCredParams: [{type: "public-key", alg: -7}], authenticatorSelection: {residentKey: "required", userVerification: "required"}}});
	const {response} = await navigator.credentials.get({publicKey: {challenge}});
	return (await fetch("/passkey", {method: "POST", body: JSON.stringify({key: bytes(made.response.getPublicKey()),
		data: bytes(response.authenticatorData), client: bytes(response.clientDataJSON), signature: bytes(response.signature)})})).text();
})().catch(String)`

func checkPasskey(w http.ResponseWriter, r *http.Request) {
	var proof struct{ Key, Data, Client, Signature []byte }
	_ = json.NewDecoder(r.Body).Decode(&proof) // what is missing does not verify
	client := sha256.Sum256(proof.Client)
	signed := sha256.Sum256(slices.Concat(proof.Data, client[:]))
	parsed, _ := x509.ParsePKIXPublicKey(proof.Key)
	if key, ok := parsed.(*ecdsa.PublicKey); ok && ecdsa.VerifyASN1(key, signed[:], proof.Signature) {
		_, _ = io.WriteString(w, "verified")
	}
}

// signIn takes a tab to a site's page that signs in, and waits until it has.
func (h *hands) signIn(session, origin, name string) {
	h.t.Helper()
	h.call(session, "Page.navigate", obj{"url": origin + "/in?as=" + name})
	h.run(h.tab(origin+"/in?as="+name), "stored")
}

func TestAPasskeyLoginIsSavedWhenTheWindowIsClosed(t *testing.T) {
	routes := loginRoutes()
	routes["/passkey"] = checkPasskey
	d, site := newDesktop(t), rig.NewSite(t, routes)
	shop, mail := site.CrossSiteURL(), site.URL // a passkey needs a host name
	c, person := d.login("work", shop+"/start")
	testkit.Must(t, c.stdin.Close()) // which is not Enter
	d.window("Start")
	tab := person.tab(shop + "/start")
	if got := person.run(tab, "navigator.webdriver"); got != false {
		t.Errorf("navigator.webdriver is %v", got)
	}
	person.call(tab, "WebAuthn.enable", nil)
	person.call(tab, "WebAuthn.addVirtualAuthenticator", obj{"options": obj{
		"protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true, "isUserVerified": true,
	}})
	if got := person.run(tab, usePasskey); got != "verified" {
		t.Fatalf("the passkey gave %q", got)
	}
	person.call("", "Target.createTarget", obj{"url": mail + "/in?as=private"})
	person.run(person.tab(mail+"/in?as=private"), "stored")
	person.signIn(tab, shop, "ann")
	d.xdotool("mousemove", "300", "400", "key", "ctrl+shift+w")

	c.ends(0, "Sites: localhost.", "Profile work is ready", "only other tabs showed were left out: 127.0.0.1")
	if left, _ := filepath.Glob(filepath.Join(d.Tmp, "dh-chrome-*")); left != nil {
		t.Errorf("the browser's files are left in %v", left)
	}
	d.knownAs(map[string]string{shop: "ann", mail: "none"})
}

func TestEnterSavesAndLaterLoginsAddToTheProfile(t *testing.T) {
	d, site := newDesktop(t), rig.NewSite(t, loginRoutes())
	shop, provider := site.URL, site.CrossSiteURL()
	c, person := d.login("work", shop+"/start")
	tab := person.tab(shop + "/start")
	person.run(tab, `void window.open("`+provider+`/in?as=ann", "", "popup")`)
	person.run(person.tab(provider+"/in?as=ann"), "stored")
	person.signIn(tab, shop, "ann")
	_, err := io.WriteString(c.stdin, "\n")
	testkit.Must(t, err)
	c.ends(0, "Sites: 127.0.0.1, localhost.")

	c, person = d.login("work", shop+"/start")
	person.signIn(person.tab(shop+"/start"), shop, "bob")
	d.xdotool("mousemove", "300", "400", "key", "ctrl+w")
	c.ends(0, "Added to profile work")

	c, person = d.login("work", shop+"/start")
	person.signIn(person.tab(shop+"/start"), shop, "eve")
	testkit.Must(t, c.Process.Signal(os.Interrupt))
	c.ends(1, "nothing was saved")

	c, person = d.login("work", shop+"/start", "--replace")
	person.tab(shop + "/start")
	d.xdotool("mousemove", "300", "400", "key", "ctrl+w")
	c.ends(1, "no site stored anything")
	d.knownAs(map[string]string{shop: "bob", provider: "ann"})
}

func TestALoginSurvivesTheBrowserQuitting(t *testing.T) {
	d, site := newDesktop(t), rig.NewSite(t, loginRoutes())
	c, person := d.login("work", site.URL+"/start")
	tab := person.tab(site.URL + "/start")
	person.signIn(tab, site.URL, "ann")
	person.run(tab, "new Promise(lingered => setTimeout(lingered, 3000))") // longer than the time that may be lost
	person.call("", "Browser.close", nil)
	c.ends(0, "the browser quit", "Profile work is ready")
	d.knownAs(map[string]string{site.URL: "ann"})
}

func TestTheWindowHasAPasswordManager(t *testing.T) {
	d, site := newDesktop(t), rig.NewSite(t, loginRoutes())
	_, person := d.login("work", site.URL+"/start")
	tab := person.tab(site.URL + "/start")
	person.call(tab, "Page.navigate", obj{"url": "chrome://version/"})
	flags, _ := person.run(person.tab("chrome://version/"), "document.getElementById('command_line').textContent").(string)
	for flag, want := range map[string]bool{"--remote-debugging-pipe": true, "--enable-automation": false, "--disable-extensions": false, "--password-store": false, "--no-sandbox": false} {
		if strings.Contains(flags, flag) != want {
			t.Errorf("%s should be there: %t, in %s", flag, want, flags)
		}
	}
	person.call(tab, "Page.navigate", obj{"url": "chrome://password-manager/passwords"})
	person.run(person.tab("chrome://password-manager/passwords"),
		`chrome.passwordsPrivate.addPassword({url: "`+site.URL+`", username: "ann", password: "made-up", note: "", useAccountStore: false})`)
	person.call(tab, "Page.navigate", obj{"url": site.URL + "/start"})
	tab = person.tab(site.URL + "/start")
	person.run(tab, `document.body.innerHTML = "<form method=post><input name=user><input type=password name=pass></form>"`)
	testkit.Eventually(t, "the password is filled in", func() bool {
		return person.run(tab, `document.querySelector("[type=password]").matches(":autofill")`) == true
	})
}
