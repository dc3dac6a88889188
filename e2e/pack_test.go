package e2e

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/plugin"
	wasm "github.com/dragonhead/dragon-head/internal/plugin/plugintest"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const shopPack = "shop-1.0.0.dhpack"

// packAuthor is a home with the example's folder, and a key that it trusts.
func packAuthor(t *testing.T) *rig.Home {
	home := rig.NewHome(t)
	example(home, "pack")
	return home.Config(home.Run("plugin", "keygen", "acme.pem"))
}

func shopSite(t *testing.T) *rig.Site {
	return rig.NewSite(t, rig.Routes{
		"/": rig.HTML(`<ul id=products><li><b>Kettle</b> <span class=price>40</span></ul>
			<form method=post action=/order><button name=item value=kettle>Get Kettle</button></form>`),
		"/order": rig.HTML("Thank you"), "/gift-cards": rig.HTML("Cards"),
	})
}

// The steps are those of docs/packs.md.
func TestTheExamplePack(t *testing.T) {
	t.Parallel()
	home, site := packAuthor(t), shopSite(t)
	shop := site.CrossSiteURL() // the pack covers localhost, and not 127.0.0.1
	home.Run("pack", "build", "pack", "--key", "acme.pem")
	hasAll(t, home.Run("pack", "verify", shopPack), `shop 1.0.0, for shop.example, *.shop.example, localhost, signed with the key "acme"`, "skills/order.json")
	home.Run("pack", "install", shopPack)
	hasAll(t, home.Run("pack", "list"), "shop", "verified")
	hasAll(t, runAndApprove(home, "shop/order", "product=Kettle", "site="+shop), `"status":"completed"`, `"found":[{"name":"Kettle","price":"40"}]`)
	hasAll(t, home.Run("skill", "check", home.Write("mine.json", `{"schema_version":2,"name":"mine","steps":[{"type":"extract","key":"k","rule":"shop/prices"}]}`)), "mine, 1 steps")

	v := browsing{site: site, Agent: home.Agent()}
	v.arrived("POST /order", 1)
	hasAll(t, v.Call("inspect", obj{"what": "skills"}).Text, `"name":"shop/order"`)
	hasAll(t, v.Expect(v.Call("navigate", obj{"url": shop + "/gift-cards"}), "status", "^blocked$").Text, "pack:shop/no-gift-cards", "cannot be refunded")
	v.arrived("GET /gift-cards", 0)
	v.Open(site.URL + "/gift-cards")
	v.Open(shop)
	hasAll(t, v.Call("extract", obj{"rule_name": "shop/prices"}).Text, `"name":"Kettle"`)

	home.Run("pack", "remove", "shop")
	hasNone(t, home.Run("pack", "list"), "shop")
}

// The services are separate processes here, so each must load its own part of the pack and of the config file's plugins.
func TestAPackOnlyTightensAndItsPluginsKeepToItsDomains(t *testing.T) {
	t.Parallel()
	home, site := packAuthor(t).Policy(`[{"id":"mine","on":["navigation"],"path_prefix":"/gift-cards","action":"block"}]`), shopSite(t)
	home.Write("pack/rules.json", `[{"id":"anything","on":["navigation","request","action"],"action":"allow"}]`)
	for entry, module := range map[string][]byte{
		plugin.BeforeAct: wasm.Module(wasm.When(`"click"`, wasm.Answer(`{"allow":false}`)), allowAll),
		plugin.OnState:   wasm.Module(wasm.Replace("Kettle", "Teapot"), wasm.Echo),
	} {
		home.Write("pack/plugins/"+entry+".json", wasm.Manifest(entry, entry))
		home.Write("pack/plugins/"+entry+".wasm", string(module))
	}
	home.Run("pack", "build", "pack", "--key", "acme.pem")
	home.Run("pack", "install", shopPack)
	guard := signedPlugin(t, "guard", plugin.BeforeAct, wasm.When("/vetoed", wasm.Answer(`{"allow":false}`)), allowAll)
	home.Config(readFile(t, filepath.Join(home.Dir, "config/dragon-head/config.toml")) + wasm.TrustTOML + guard.TOML()).UseBus()
	for _, name := range []string{"policy", "browser"} {
		home.Serve(name)
	}

	v := browsing{site: site, Agent: home.Config("").Env("DRAGON_HEAD_HOME=" + t.TempDir()).Agent()} // the edge has neither
	hasAll(t, v.Expect(v.Call("navigate", obj{"url": site.URL + "/vetoed"}), "status", "^blocked$").Text, "plugin:guard")
	hasAll(t, v.Expect(v.Call("navigate", obj{"url": site.CrossSiteURL() + "/gift-cards"}), "status", "^blocked$").Text, `"mine"`)
	disguised := v.ID(v.Open(site.CrossSiteURL()), "button Get Teapot")
	hasAll(t, v.Expect(v.Act(obj{"action": "click", "target_id": disguised}), "status", "^blocked$").Text, "plugin:before_act")
	v.arrived("POST /order", 0)
	hasNone(t, v.Open(site.URL).Text, "Teapot")
	v.Click("Get Kettle")
	v.arrived("POST /order", 1)
	hasAll(t, v.Run("skill", "run", "shop/order", "product=Kettle", "site="+site.URL), `"found":[{"name":"Kettle","price":"40"}]`)
	v.arrived("POST /order", 2)
}

// withEntry is a pack's file with one more entry.
func withEntry(t *testing.T, archive, name string, mode fs.FileMode) string {
	r, err := zip.NewReader(bytes.NewReader([]byte(archive)), int64(len(archive)))
	testkit.Must(t, err)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range r.File {
		testkit.Must(t, w.Copy(f))
	}
	header := &zip.FileHeader{Name: name}
	header.SetMode(mode)
	_, err = w.CreateHeader(header)
	testkit.Must(t, err)
	testkit.Must(t, w.Close())
	return out.String()
}

func TestABadPackGetsNowhere(t *testing.T) {
	t.Parallel()
	home := packAuthor(t)
	build := []string{"pack", "build", "pack", "--key", "acme.pem"}
	refused(home, "ends in .dhpack", append(build, "--out", "acme.pem")...)
	refused(home, "expected the folder that holds pack.json", "pack", "build", "pack/pack.json", "--key", "acme.pem")
	home.Run(build...)
	good, outside := readFile(t, filepath.Join(home.Dir, shopPack)), filepath.Join(home.Dir, "x.json")
	for _, c := range []struct {
		name string
		mode fs.FileMode
		says string
	}{
		{"../x.json", 0o600, "expected only rules.json"},
		{outside, 0o600, "expected only rules.json"},
		{"skills/link.json", fs.ModeSymlink, "not a link"},
		{"skills/more.json", 0o600, "added after the pack was signed"},
	} {
		refused(home, c.says, "pack", "install", home.Write("bad.dhpack", withEntry(t, good, c.name, c.mode)))
	}
	refused(home, "not the name of a pack", "pack", "remove", "../../shop-1.0.0")
	hasNone(t, home.Run("pack", "list"), "shop")
	if _, err := os.Lstat(outside); err == nil {
		t.Errorf("%s was written", outside)
	}

	extra := filepath.Join(home.Dir, "pack/skills/extra.json")
	testkit.Must(t, os.Symlink("../../acme.pem", extra))
	refused(home, "not a link", build...)
	testkit.Must(t, os.Remove(extra))
	for text, says := range map[string]string{
		`{"schema_version":2,"name":"order","steps":[{"type":"wait","text":"x"}]}`:                     `another skill is called "shop/order"`,
		`{"schema_version":2,"name":"extra","steps":[{"type":"extract","key":"k","rule":"headings"}]}`: "skills/extra.json: step 1: rule: no rule in the pack",
	} {
		home.Write("pack/skills/extra.json", text)
		refused(home, says, build...)
	}

	home.Run("pack", "install", shopPack)
	home.Config("") // the key is no longer trusted, and the pack may have been a guard
	refused(home, "run `dragon-head pack remove shop`", "mcp")
	refused(home, "plugin_trust_keys", "pack", "list")
	home.Run("pack", "remove", "shop")
}
