package textfile

import (
	"strings"
	"testing"
)

type order struct {
	Name  string `json:"name"`
	Items []struct {
		Count int `json:"count"`
	} `json:"items"`
}

func TestAJSONErrorNamesThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "line 1: expected JSON: unexpected EOF",
		"[]":                                  "line 1: expected an object",
		"{}\n{}":                              "line 2: expected JSON: invalid character '{' after top-level value",
		`{"items":[{},]}`:                     "; remove the trailing comma before ]",
		"{\n\"Name\":\"a\"}":                  `line 2: "Name": unknown key`,
		"{\"name\":\"a\",\n\"name\":\"b\"}":   `line 2: "name": duplicate key`,
		"{\"items\":[\n{\"count\":\"two\"}]}": `line 2: "items/0/count": expected a whole number`,
	} {
		if err := UnmarshalJSON([]byte(text), new(order)); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestLenientReadsAsEncodingJSONDoes(t *testing.T) {
	var o order
	if err := UnmarshalJSON([]byte(`{"name":"a","NAME":"\ud800","name":null}`), &o, Lenient); err != nil || o.Name != "\ufffd" {
		t.Errorf("got %+v, %v", o, err)
	}
	unknown := []byte(`{"na_me":"a"}`)
	if err := UnmarshalJSON(unknown, &o, Lenient); err == nil {
		t.Error("an unknown key was let through")
	}
	if err := UnmarshalJSON(unknown, &o, Lenient, IgnoreUnknown); err != nil {
		t.Error(err)
	}
}
