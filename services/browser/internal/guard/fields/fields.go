// Package fields reads the named values of a request's query and body. It says what it could not read, and masks nothing.
package fields

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Limits on one request. Past one, Parse says that the rest was not read.
const (
	MaxFields = 1000
	MaxBody   = 16 << 20
	maxDepth  = 32
	maxName   = 1000
)

const formType = "application/x-www-form-urlencoded"

// Request is the parts of a request that hold fields.
type Request struct {
	URL         string
	ContentType string
	Encoding    string // its Content-Encoding
	Body        []byte
	BodyMissing bool // some of the body is a stream or a file, and is not in Body
}

// Parse returns the fields in order, and what could not be read, if anything.
func Parse(r Request) (fields []events.Field, unread string) {
	p := &parser{}
	address, _, _ := strings.Cut(r.URL, "#")
	if _, query, ok := strings.Cut(address, "?"); ok {
		p.form(query)
	}
	if r.BodyMissing {
		p.skip("a file or a stream")
	}
	kind, params, _ := mime.ParseMediaType(r.ContentType) // no type is read by its content
	body, decoded := inflated(r.Body, r.Encoding)
	if len(body) <= MaxBody {
		body = fromUTF16(body)
	}
	switch {
	case len(body) == 0:
	case len(body) > MaxBody:
		p.skip(fmt.Sprintf("a body of over %d MiB", MaxBody>>20))
	case decoded && strings.HasPrefix(kind, "multipart/"):
		p.multipart(body, params["boundary"])
	case !decoded || isBinary(body):
		p.skip("a binary or compressed body")
	// Servers often go by the content, whatever the type says.
	case p.json("", body, 0):
	case kind == "application/graphql":
		p.add("query", string(body), 0)
	case bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n\ufeff"), []byte("<")):
		p.xml(bytes.TrimPrefix(body, []byte("\ufeff")))
		if kind == formType {
			p.form(string(body))
		}
	case kind == formType, looksLikeForm.Match(body):
		p.form(strings.ReplaceAll(strings.TrimSpace(string(body)), "\r\n", "&"))
	default:
		p.add("body", string(body), 0)
	}
	p.resolveVariables()
	return p.fields, strings.Join(p.unread, "; ")
}

var looksLikeForm = regexp.MustCompile(`^[\w.%\[\]-]{1,100}=`)

type parser struct {
	fields  []events.Field
	unread  []string
	aliases [][2]string // a GraphQL argument, and the variable that it is given
}

func (p *parser) skip(what string) {
	if !slices.Contains(p.unread, what) {
		p.unread = append(p.unread, what)
	}
}

func (p *parser) full() bool {
	if len(p.fields) < MaxFields {
		return false
	}
	p.skip(fmt.Sprintf("fields after the first %d", MaxFields))
	return true
}

// add records a value, and looks inside one that is itself JSON or GraphQL.
func (p *parser) add(name, value string, depth int) {
	if p.full() || p.json(name, []byte(value), depth+1) {
		return
	}
	if len(name) > maxName {
		name = name[len(name)-maxName:]
	}
	if name != "query" && !strings.HasSuffix(name, ".query") || !p.graphQL(value) {
		p.fields = append(p.fields, events.Field{Name: strings.ToValidUTF8(name, "\ufffd"), Value: strings.ToValidUTF8(value, "\ufffd")})
	}
}

// form reads URL-encoded pairs as leniently as a server does: url.ParseQuery would drop a pair with a stray percent sign.
func (p *parser) form(encoded string) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			if p.full() {
				return
			}
			p.add(unescape(name), unescape(value), 0)
		}
	}
}

var escape = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)

func unescape(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return escape.ReplaceAllStringFunc(strings.ReplaceAll(s, "+", " "), func(run string) string {
		plain, _ := url.QueryUnescape(run) // well formed
		return plain
	})
}

func (p *parser) multipart(body []byte, boundary string) {
	for parts := multipart.NewReader(bytes.NewReader(body), boundary); !p.full(); {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil { // a wrapped one is a body cut short
			return
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		switch {
		case err != nil:
			p.skip("the rest of a malformed multipart body")
			return
		case part.FileName() == "":
			p.add(part.FormName(), string(content), 0)
		// Scripts send JSON as a part named "blob".
		case part.FileName() != "blob" || !p.json(part.FormName(), content, 1):
			p.add(part.FormName(), events.FilePrefix+part.FileName(), 0)
			p.skip("the content of a file")
		}
	}
}

// json flattens an object or an array, and reports whether data is one. Names are joined with dots, and an array's plain values share its name.
func (p *parser) json(name string, data []byte, depth int) bool {
	data = bytes.TrimLeft(data, " \t\r\n\ufeff")
	if len(data) == 0 || data[0] != '{' && data[0] != '[' || !json.Valid(data) {
		return false
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	first, _ := dec.Token() // it is valid
	p.jsonValue(dec, name, first, depth)
	return true
}

// jsonValue goes by tokens, so that a repeated key gives both of its values. It reports whether to go on.
func (p *parser) jsonValue(dec *json.Decoder, name string, token json.Token, depth int) bool {
	open, nested := token.(json.Delim)
	if !nested {
		if token == nil {
			token = ""
		}
		p.add(name, fmt.Sprint(token), depth)
		return true
	}
	if depth >= maxDepth {
		p.skip(fmt.Sprintf("JSON from where it nests over %d deep", maxDepth))
		return false
	}
	for i := 0; dec.More(); i++ {
		key := strconv.Itoa(i)
		if open == '{' {
			token, _ = dec.Token()
			key, _ = token.(string)
		}
		token, _ = dec.Token()
		inner := strings.TrimPrefix(name[max(0, len(name)-maxName):]+"."+key, ".")
		if _, nested := token.(json.Delim); open == '[' && !nested {
			inner = name
		}
		if p.full() || !p.jsonValue(dec, inner, token, depth+1) {
			return false
		}
	}
	_, _ = dec.Token()
	return true
}
