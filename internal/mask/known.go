package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	maxSearched      = 4096
	maxSearchedBytes = 1 << 20
	// A longer value is searched for in overlapping pieces, which bounds the
	// work at each position of the text.
	maxNeedle = 256
)

// An index finds known values in one pass, however many there are, by their
// first four bytes.
type index struct {
	values     map[identity]bool
	bytes      int
	overflowed bool
	exact      table
	loose      table // the values without their spacers
}

// A table holds needles by their first four bytes.
type table struct {
	filter  [1 << 10]uint64 // one bit for each hash of four bytes
	needles map[uint32][]needle
}

func (t *table) mayHave(key uint32) bool {
	word, bit := filterBit(key)
	return t.filter[word]&bit != 0
}

// A needle is one spelling of a known value.
type needle struct {
	text        string
	kind, value string
	// In base64, the character before or after may hold a few of the value's bits.
	before, after bool
}

// hasSpareRoom reports whether a value fits in the half of the index that
// guessed secrets may use. The rest is kept for those we are told of.
func (x *index) hasSpareRoom(value string) bool {
	return len(x.values) < maxSearched/2 && x.bytes+len(value) <= maxSearchedBytes/2
}

func (x *index) add(kind, value string) {
	if x.overflowed || x.values[identity{kind, value}] {
		return
	}
	if len(x.values) >= maxSearched || x.bytes+len(value) > maxSearchedBytes {
		x.overflowed = true
		return
	}
	if x.values == nil {
		x.values = map[identity]bool{}
	}
	value = strings.Clone(value)
	x.values[identity{kind, value}] = true
	x.bytes += len(value)

	x.exact.insert(needle{text: value, kind: kind, value: value})
	if bare := unspaced(value); len(bare) >= minSearched {
		x.loose.insert(needle{text: bare, kind: kind, value: value})
	}
	// Pages trim and collapse white space when they show a value.
	if shown := strings.Join(strings.Fields(value), " "); shown != value && len(shown) >= minSearched {
		x.exact.insert(needle{text: shown, kind: kind, value: value})
	}
	for lead := range 3 {
		data := append(make([]byte, lead), value...)
		text := base64.RawStdEncoding.EncodeToString(data)[(lead*8+5)/6 : len(data)*8/6]
		n := needle{text, kind, value, lead > 0, len(data)%3 != 0}
		x.exact.insert(n)
		n.text = urlAlphabet.Replace(text)
		if n.text != text {
			x.exact.insert(n)
		}
	}
}

var urlAlphabet = strings.NewReplacer("+", "-", "/", "_")

func (t *table) insert(n needle) {
	if t.needles == nil {
		t.needles = map[uint32][]needle{}
	}
	for text, at := n.text, 0; ; at += maxNeedle / 2 {
		end := min(len(text), at+maxNeedle)
		n.text = text[max(0, end-maxNeedle):end]
		key := firstFour(n.text)
		word, bit := filterBit(key)
		t.filter[word] |= bit
		if bucket := t.needles[key]; len(bucket) == 0 || bucket[len(bucket)-1].text != n.text || bucket[len(bucket)-1].kind != n.kind {
			t.needles[key] = append(bucket, n)
		}
		if end == len(text) {
			return
		}
	}
}

func firstFour(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func filterBit(key uint32) (word uint32, bit uint64) {
	hash := key * 0x9E3779B1 >> 16
	return hash >> 6, 1 << (hash & 63)
}

// find appends the known values in s, written out or escaped.
func (x *index) find(found []span, s string) []span {
	if len(x.values) == 0 {
		return found
	}
	found = x.findPlain(found, s)
	for _, e := range encodings {
		if v, ok := e.decode(s); ok {
			first := len(found)
			found = x.findPlain(found, v.text)
			v.locate(found[first:])
		}
	}
	return found
}

func (x *index) findPlain(found []span, s string) []span {
	for i := 0; i+4 <= len(s); i++ {
		key := firstFour(s[i : i+4])
		if !x.exact.mayHave(key) {
			continue
		}
		var best span // one span for each position keeps memory linear
		for _, n := range x.exact.needles[key] {
			if !strings.HasPrefix(s[i:], n.text) {
				continue
			}
			sp := n.spanAt(s, i)
			secret := sp.kind == kindSecret || best.kind == kindSecret
			if sp.end > best.end {
				best = sp
			}
			if secret {
				best.kind = kindSecret
			}
		}
		if best.kind != "" {
			found = append(found, best)
		}
	}
	return found
}

func (n needle) spanAt(s string, i int) span {
	isBase64 := func(c byte) bool { return isKeyChar(c) || c == '+' || c == '/' }
	sp := span{i, i + len(n.text), n.kind, n.value}
	if n.before && i > 0 && isBase64(s[i-1]) {
		sp.start--
	}
	if n.after && isBase64(byteAt(s, sp.end)) {
		sp.end++
		for padding := 0; padding < 2 && byteAt(s, sp.end) == '='; padding++ {
			sp.end++
		}
	}
	return sp
}

// hasPart reports whether s is a part of a known value.
func (x *index) hasPart(s string) bool {
	for id := range x.values {
		if strings.Contains(id.value, s) {
			return true
		}
	}
	return x.overflowed
}

func (x *index) holdsSecret(s string) bool {
	return x.overflowed || slices.ContainsFunc(x.find(nil, s), func(sp span) bool { return sp.kind == kindSecret })
}
