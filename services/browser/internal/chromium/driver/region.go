package driver

import (
	"context"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// locationAccuracy is what pages are told of a location, in metres.
const locationAccuracy = 50

// permitLocation answers every page's request for the location at once, so that none waits for a prompt.
func (c *Context) permitLocation(ctx context.Context) error {
	setting := "denied"
	if c.region.Location != nil {
		setting = "granted"
	}
	params := map[string]any{"browserContextId": c.id, "permission": map[string]string{"name": "geolocation"}, "setting": setting}
	if err := c.browser.root.Call(ctx, "Browser.setPermission", params, nil); err != nil {
		return fmt.Errorf("set the permission for the location: %w", err)
	}
	return nil
}

// tellRegion is for a page or a frame that has yet to run. Its workers share its process, and with that its locale and time zone.
func tellRegion(session devtools.Session, region config.Region) {
	if region.Locale != "" {
		session.Send("Emulation.setLocaleOverride", map[string]string{"locale": region.Locale})
	}
	if region.Timezone != "" {
		session.Send("Emulation.setTimezoneOverride", map[string]string{"timezoneId": region.Timezone})
	}
	if at := region.Location; at != nil {
		session.Send("Emulation.setGeolocationOverride", map[string]float64{"latitude": at.Latitude, "longitude": at.Longitude, "accuracy": locationAccuracy})
	}
}

// tellLanguages is for a worker. The headless shell's flag does not reach navigator.language in one that belongs to no page.
func tellLanguages(session devtools.Session, region config.Region) {
	if region.Locale != "" {
		session.Send("Network.setUserAgentOverride", map[string]string{"userAgent": "", "acceptLanguage": region.Languages()})
	}
}
