package fields

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func zipped(text string) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = io.WriteString(z, text) // a buffer takes it all
	_ = z.Close()
	return b.Bytes()
}

func TestParse(t *testing.T) {
	const boundary = "multipart/form-data; boundary=X"
	part := func(disposition, content string) string {
		return "--X\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
	}
	for want, r := range map[string]Request{
		"a=1 a=2 b=x y|":                     {URL: "https://h/p?a=1&a=2#c=3", ContentType: "application/x-www-form-urlencoded", Body: []byte("b=x+y")},
		"amount=900% off é|":                 {ContentType: "application/x-www-form-urlencoded", Body: []byte("%61mount=900%+off+%C3%A9")},
		"a.b=1.50 a.b=2 ids=1 ids=2 r.0.x=|": {ContentType: "text/plain", Body: []byte(` {"a":{"b":1.50,"b":2},"ids":[1,2],"r":[{"x":null}]}`)},
		"payload.amount=9|":                  {Body: []byte(`payload=%7B%22amount%22%3A9%7D`)},
		"a=1 b=2|":                           {ContentType: "text/plain", Body: []byte("a=1\r\nb=2\r\n")},
		"n=1 d.k=v f=file: a.pdf|the content of a file": {ContentType: boundary, Body: []byte(
			part(`name="n"`, "1") + part(`name="d"; filename="blob"`, `{"k":"v"}`) + part(`name="f"; filename="a.pdf"`, "%PDF") + "--X--\r\n")},
		"n=1|the rest of a malformed multipart body": {ContentType: boundary, Body: []byte(part(`name="n"`, "1") + "--X\r\nbroken")},
		"|a file or a stream":                        {BodyMissing: true},
		"|a binary or compressed body":               {Body: []byte{0x1f, 0x8b, 0xff}},
		"body=two words|":                            {ContentType: "text/plain", Body: []byte("two words")},
		"pay.to=kim pay.amount=9 pay.now=|":          {Body: []byte("\ufeff" + `<?xml version="1.0"?><d:pay xmlns:d="x" to="kim"> <d:amount><![CDATA[9]]></d:amount><now/></d:pay>`)},
		"a.b=1|the rest of malformed XML":            {ContentType: "text/xml", Body: []byte("<a><b>1</b></c>")},
		"|XML from where it nests over 32 deep":      {Body: []byte(strings.Repeat("<a>", 40))},
		"amount=9|":                                  {Body: zipped(`{"amount":9}`)},
		"|a body of over 16 MiB":                     {Body: zipped(strings.Repeat("0", MaxBody+1))},
		"query=red {shoes|":                          {URL: "/?query=red+{shoes"},
		"graphql.operation=mutation graphql.name=M graphql.field=transfer graphql.args.to.id=7 variables.x=900 graphql.args.amount=900|": {Body: []byte(
			`{"query":"mutation M($x: Int) { ...F } fragment F on Mutation { harmless: transfer(to: {id: 7}, amount: $x) { ok ...F } }","variables":{"x":900}}`)},
		"|JSON from where it nests over 32 deep": {Body: []byte(strings.Repeat("[", 40) + strings.Repeat("]", 40))},
	} {
		fields, unread := Parse(r)
		var pairs []string
		for _, f := range fields {
			pairs = append(pairs, f.Name+"="+f.Value)
		}
		if got := strings.Join(pairs, " ") + "|" + unread; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if fields, unread := Parse(Request{Body: []byte(strings.Repeat("a=1&", 5000))}); len(fields) != MaxFields || !strings.Contains(unread, "after the first") {
		t.Errorf("of 5000 fields: %d, %q", len(fields), unread)
	}
}

func TestAnEncodedFormReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, value := "n"+rapid.StringN(0, 50, -1).Draw(t, "name"), "v"+rapid.String().Draw(t, "value")
		fields, unread := Parse(Request{ContentType: "application/x-www-form-urlencoded", Body: []byte(url.Values{name: {value}}.Encode())})
		if len(fields) != 1 || fields[0].Name != name || fields[0].Value != value || unread != "" {
			t.Fatalf("got %#v, %#v", fields, unread)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("/?a=%zz", "application/json", []byte(`{"query":"mutation($a:I=[{b:1}]){x(y:$a)}","a":["{\"b\":1}"]}`))
	f.Add("", "multipart/form-data; boundary=X", []byte("--X\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--X--"))
	f.Add("", "text/xml", []byte(`<a b="1">x<c/>y</a>`))
	f.Fuzz(func(t *testing.T, address, contentType string, body []byte) {
		fields, _ := Parse(Request{URL: address, ContentType: contentType, Body: body})
		for _, field := range fields {
			if !utf8.ValidString(field.Name) || !utf8.ValidString(field.Value) || len(fields) > MaxFields {
				t.Fatalf("%d fields, among them %#v", len(fields), field)
			}
		}
	})
}
