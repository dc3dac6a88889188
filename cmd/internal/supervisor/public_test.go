package supervisor_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// resolveAllToPublic has every name of this process resolve to one public address, which nothing dials.
func resolveAllToPublic(t *testing.T) {
	system := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = system })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerQuery(server)
		return client, nil
	}}
}

func answerQuery(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	var m dnsmessage.Message
	query := make([]byte, size)
	if _, err := io.ReadFull(conn, query); err != nil || m.Unpack(query) != nil {
		return
	}
	m.Response, m.Authoritative = true, true
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{11, 0, 0, 1}}}}
	}
	answer, _ := m.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
}

// tunnelTo is an upstream proxy that takes every tunnel to one server on loopback.
func tunnelTo(t *testing.T, site *httptest.Server) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", site.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(far, near)
			far.Close()
		}()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// shop is a page in one language. Its paths say nothing, and its total stands far from its button.
type shop struct{ accept, search, add, remove, cart, total, order, price, sum string }

func (s shop) page(path string) string {
	const head = `<!doctype html><meta charset=utf-8><script>
		const post = (url, body) => fetch(url, {method: 'POST', body: JSON.stringify(body), mode: 'no-cors'})
		post('/api/boot', {t: Date.now()})
		addEventListener('click', e => navigator.sendBeacon('http://tracker.example/e', 'x=' + e.clientX))</script>`
	if path == "/end" {
		return head + fmt.Sprintf(`<main><form method=post action=/z><input type=hidden name=o value=7><button>%s</button></form></main>
			<aside><p>Lamp %s<p>%s<p>%s</aside>`, s.order, s.price, s.total, s.sum)
	}
	return head + fmt.Sprintf(`<div id=banner>Cookies? <button onclick="post('/p1', {v: 'all'}); banner.remove()">%s</button></div>
		<form method=post action=/p2><input name=s aria-label=Words><button>%s</button></form>
		<form method=post action=/p3><p>Lamp %s <input type=hidden name=id value=7><button>%s</button></form>
		<button onclick="fetch('/cart/7', {method: 'DELETE'})">%s</button> <p>%s %s <a href=/end>%s</a>`,
		s.accept, s.search, s.price, s.add, s.remove, s.total, s.price, s.cart)
}

func TestAVisitorShopsUnaskedUntilTheCheckoutInAnyLanguage(t *testing.T) {
	shops := map[string]shop{
		"en.example": {"Agree", "Search", "Add to cart", "Remove", "Go on", "Order total", "Finish", "$40.00", "$45.00"},
		"de.example": {"Zustimmen", "Suchen", "In den Warenkorb", "Entfernen", "Zur Kasse", "Gesamtsumme", "Zahlungspflichtig bestellen", "40,00 €", "45,00 €"},
		"ja.example": {"同意する", "検索", "カートに入れる", "削除", "レジへ進む", "合計", "注文を確定する", "4,000円", "4,500円"},
		"th.example": {"ยอมรับ", "ค้นหา", "เพิ่มลงตะกร้า", "ลบ", "ต่อไป", "ยอดรวม", "ยืนยัน", "฿400", "฿450"},
	}
	var (
		mu    sync.Mutex
		posts []string
	)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			mu.Lock()
			posts = append(posts, r.Host+r.URL.Path)
			mu.Unlock()
		}
		_, _ = io.WriteString(w, shops[r.Host].page(r.URL.Path))
	}))
	defer site.Close()
	resolveAllToPublic(t)
	s := startWith(t, testkit.NewBus(t), "", map[string]string{"NAVIGATION_UPSTREAM_PROXY": tunnelTo(t, site)})
	defer s.stop()
	for host, shop := range shops {
		click := func(name, want string) obj {
			return s.call("act", obj{"action": "click", "target": obj{"name": name}}, want)
		}
		s.call("navigate", obj{"url": "http://" + host + "/"}, `"status":"ok"`)
		click(shop.accept, `"status":"ok"`)
		s.call("act", obj{"action": "fill", "target": obj{"name": "Words"}, "value": "lamp"}, `"status":"ok"`)
		for _, name := range []string{shop.search, shop.add, shop.remove, shop.cart} {
			if result := click(name, `"status":"ok"`); result["unsent"] != nil {
				t.Errorf("%s: %v", name, result["unsent"])
			}
		}
		held := click(shop.order, `"class":"grave"`)
		waiting, err := hitl.Find(t.Context(), s.reviewer, hitl.Waiting)
		testkit.Must(t, err)
		if last := waiting[len(waiting)-1]; last.ID != held["approval_id"] || last.Amount == nil || !strings.HasPrefix(last.Amount.Value, "45") {
			t.Errorf("%s: the checkout is held for %v", host, last.Amount)
		}
		mu.Lock()
		for path, want := range map[string]bool{"/api/boot": true, "/p1": true, "/p2": true, "/p3": true, "/cart/7": true, "/z": false} {
			if slices.Contains(posts, host+path) != want {
				t.Errorf("%s%s arrived: %v", host, path, !want)
			}
		}
		mu.Unlock()
	}
}
