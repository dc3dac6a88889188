package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

// FromChrome copies from a person's running browser the cookies that it would send to some URLs, and the storage of their
// origins. It asks for nothing else, and touches no tab but its own. The browser is the one with a user data
// directory, or with "" the first that has remote debugging on. asking is told that directory while the person's consent is awaited.
func FromChrome(ctx context.Context, dir string, urls []string, asking func(dir string)) (Login, error) {
	transport, err := connect(ctx, dir, asking)
	if err != nil {
		return Login{}, err
	}
	conn := devtools.NewConn(transport)
	go conn.Serve(answerPaused)
	defer func() {
		_ = transport.Close()
		<-conn.Closed()
	}()
	r, err := openReader(ctx, conn)
	if err != nil {
		return Login{}, err
	}
	defer r.close()
	var l Login
	for _, url := range urls {
		if err := l.take(ctx, r, url); err != nil {
			return Login{}, err
		}
	}
	slices.Sort(l.Notes)
	l.Notes = slices.Compact(l.Notes)
	return l, nil
}

func (l *Login) take(ctx context.Context, r *reader, url string) error {
	origin := site.Origin(url)
	s, err := r.read(ctx, origin, stored{})
	if errors.Is(err, devtools.ErrClosed) || ctx.Err() != nil {
		return err
	} else if err != nil {
		l.Notes = append(l.Notes, err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	cookies, err := sitedata.Cookies(ctx, r.session, "Network.getCookies", map[string][]string{"urls": {url}})
	if err != nil {
		return fmt.Errorf("the cookies of %s could not be read: %w", origin, err)
	}
	// Those that the site has as a frame of another tell where the person has been.
	cookies = slices.DeleteFunc(cookies, func(c vault.Cookie) bool { return under(c) != site.Of(url) })
	if len(cookies)+len(s.local)+len(s.indexedDB.Databases) == 0 {
		l.Notes = append(l.Notes, "the browser has nothing for "+strings.TrimSuffix(url, "/")+"; name the site as the address bar does once you are signed in, with any www")
	}
	l.Cookies = append(l.Cookies, cookies...)
	l.add(origin, s)
	return nil
}
