package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no list of time zones

	"golang.org/x/text/language"
)

// Region is what pages are told of their visitor. What is empty is the machine's, but for the location, which is denied.
type Region struct {
	Locale   string // a BCP 47 tag
	Timezone string // an IANA name
	Location *Location
}

// Languages lists the locale and then its language, as in de-CH,de.
func (r Region) Languages() string {
	base, _, _ := strings.Cut(r.Locale, "-")
	return strings.Join(slices.Compact([]string{r.Locale, base}), ",")
}

// Location is a place, in degrees north and east.
type Location struct{ Latitude, Longitude float64 }

func (v value) locale(dst *string) error {
	var text string
	if err := v.text(&text); err != nil || text == "" {
		return err
	}
	text, _, _ = strings.Cut(text, ".") // as in de_DE.UTF-8
	tag, err := language.Parse(text)
	base, _, _ := tag.Raw()
	if err != nil || base.String() == "und" {
		return errors.New("expected one language tag, such as de or pt-BR")
	}
	*dst = tag.String()
	return nil
}

func (v value) timezone(dst *string) error {
	if err := v.text(dst); err != nil || *dst == "" {
		return err
	}
	// The machine's list also has files that are no zone that Chromium knows, such as localtime and posix/UTC.
	if _, err := time.LoadLocation(*dst); err != nil || *dst == "Local" || *dst == "Factory" || (*dst)[0] < 'A' || (*dst)[0] > 'Z' || strings.Contains(*dst, "//") {
		return errors.New("expected the name of a time zone, with its capitals, such as Europe/Berlin or UTC")
	}
	return nil
}

func (v value) location(dst **Location) error {
	text := strings.Trim(fmt.Sprint(v.raw), "[]") // a string, or an array of two numbers
	if strings.TrimSpace(text) == "" {
		return nil
	}
	degrees := strings.Fields(strings.Replace(text, ",", " ", 1))
	if len(degrees) == 2 {
		north, northErr := strconv.ParseFloat(degrees[0], 64)
		east, eastErr := strconv.ParseFloat(degrees[1], 64)
		if northErr == nil && eastErr == nil && math.Abs(north) <= 90 && math.Abs(east) <= 180 {
			*dst = &Location{north, east}
			return nil
		}
	}
	return errors.New(`expected a latitude from -90 to 90 and a longitude from -180 to 180, such as "52.52,13.40"`)
}
