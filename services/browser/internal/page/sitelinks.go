package page

import "strings"

// siteLink identifies a link of a site's navigation, header or footer, on whichever of its pages.
type siteLink struct {
	origin, name, href string
	twin               int // how many like it come before
}

// siteLinks returns those of a page. A link that only a script gives meaning to is none, since it may do another thing on each page.
func siteLinks(p *Page) map[siteLink]*Control {
	links, twins, origin := map[siteLink]*Control{}, map[siteLink]int{}, Origin(p.URL)
	for _, c := range p.Controls {
		if c.Role != "link" || p.Lines[c.Line].Region != Aside || c.Origin != origin || !strings.HasPrefix(c.Href, "http") || strings.Contains(c.Href, "#") {
			continue
		}
		first := siteLink{origin: origin, name: c.Name, href: c.Href}
		links[siteLink{origin, c.Name, c.Href, twins[first]}] = c
		twins[first]++
	}
	return links
}

// inheritIDs gives a site's links the ids that they last had, so that the agent need not be sent them again.
func (t *Tracker) inheritIDs(p *Page) {
	links := siteLinks(p)
	for link, c := range links {
		before := t.siteLinks[link]
		if c.ID == 0 && before != nil && before.Ref.Document != c.Ref.Document && p.byID[before.ID] == nil {
			c.ID, p.byID[before.ID] = before.ID, c
			if t.shared[c.keyText] {
				c.salt(p)
			}
		}
	}
	if len(links) > 0 { // a page that is still loading has none
		t.siteLinks = links
	}
}
