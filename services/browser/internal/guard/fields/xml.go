package fields

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var knownCharset = regexp.MustCompile(`(?i)^(utf-?16([lb]e)?|(us-)?ascii|iso-8859-\d+|windows-125\d)$`)

// xml flattens a document. An element that has no children, and an attribute, is named by the path to it, without namespaces.
func (p *parser) xml(body []byte) {
	var (
		path []string
		text strings.Builder
		leaf bool
	)
	flush := func() {
		if value := strings.TrimSpace(text.String()); leaf || value != "" {
			p.add(strings.Join(path, "."), value, len(path))
		}
		text.Reset()
	}
	decoder := xml.NewDecoder(bytes.NewReader(body))
	// The body is UTF-8 by now, whatever its declaration says. Under another name the same bytes could mean something else.
	decoder.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		if !knownCharset.MatchString(name) {
			return nil, errors.ErrUnsupported
		}
		return r, nil
	}
	for !p.full() {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			leaf = false
			flush()
			return
		} else if err != nil {
			p.skip("the rest of malformed XML")
			return
		}
		switch t := token.(type) {
		case xml.StartElement:
			leaf = false
			flush()
			if len(path) == maxDepth {
				p.skip(fmt.Sprintf("XML from where it nests over %d deep", maxDepth))
				return
			}
			path, leaf = append(path, t.Name.Local[:min(len(t.Name.Local), maxName)]), true
			for _, a := range t.Attr {
				if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
					p.add(strings.Join(path, ".")+"."+a.Name.Local, a.Value, len(path))
				}
			}
		case xml.CharData:
			text.Write(t)
		case xml.EndElement:
			flush()
			path, leaf = path[:len(path)-1], false
		case xml.Directive:
			p.skip("an XML document's own declarations")
		}
	}
}
