package config

import (
	"strings"
	"testing"
)

func TestRegion(t *testing.T) {
	c, _, err := load(t, "[browser]\nlocale = 'pt_br.UTF-8'\ntimezone = ' UTC'\nlocation = [52, -13.4]", nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.Browser.Region, Region{"pt-BR", "UTC", &Location{52, -13.4}})
	equal(t, []string{c.Browser.Region.Languages(), Region{Locale: "de"}.Languages()}, []string{"pt-BR,pt", "de"})
	for name, values := range map[string][]string{
		"BROWSER_LOCALE":   {"german", "de,en", "C", "und", "x-private", "de --flag"},
		"BROWSER_TIMEZONE": {"Berlin", "Local", "localtime", "+02:00", "../etc/passwd", "Europe"},
		"BROWSER_LOCATION": {"Berlin", "52.5", "91,0", "0,181", "NaN,0", "52,5 13,4", "1,2,3"},
	} {
		for _, value := range values {
			if _, _, err := load(t, "", env{name: value}); err == nil || !strings.HasPrefix(err.Error(), name+": expected") {
				t.Errorf("%s=%s gives %v", name, value, err)
			}
		}
	}
}
