package plugin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	maxTables       = 4
	maxTableEntries = 1 << 18
	maxLocals       = 50_000 // of one function
)

// Section ids of the binary format.
const (
	customSection    = 0
	tableSection     = 4
	startSection     = 8
	codeSection      = 10
	dataCountSection = 12
)

var (
	header    = []byte("\x00asm\x01\x00\x00\x00")
	emptyLoop = []byte{0x03, 0x40, 0x0b}

	errMalformed = errors.New("not a whole WebAssembly core module")
)

// confine rewrites a module to close two gaps in wazero's limits.
//
// wazero looks at the deadline only where a loop starts, so recursion could run
// for ever, and would stall this process's garbage collector meanwhile. Every
// function is therefore made to start with an empty loop. And the memory limit
// does not cover tables, so each is given a maximum.
func confine(wasm []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(wasm, header)
	if !ok {
		return nil, errMalformed
	}
	out := bytes.Clone(header)
	for module := (&cursor{rest: rest}); len(module.rest) > 0; {
		id := module.byte()
		body := module.take(module.number())
		if module.broken {
			return nil, errMalformed
		}
		var err error
		switch section := (&cursor{rest: body}); id {
		case customSection: // names and debugging data, whose offsets would now be wrong
			continue
		case tableSection:
			body, err = boundTables(section)
		case codeSection:
			body, err = interruptFunctions(section)
		case startSection, dataCountSection:
		default: // wazero allocates for as many items as a section claims
			if section.number() > uint64(len(body)) {
				err = errMalformed
			}
		}
		if err != nil {
			return nil, err
		}
		out = appendSized(append(out, id), body)
	}
	return out, nil
}

func boundTables(c *cursor) ([]byte, error) {
	count := c.number()
	if count > maxTables {
		return nil, fmt.Errorf("the module has more than %d tables", maxTables)
	}
	out := binary.AppendUvarint(nil, count)
	for range count {
		kind, flags, least, most := c.byte(), c.byte(), c.number(), uint64(maxTableEntries)
		if flags == 1 {
			most = min(most, c.number())
		}
		if kind != 0x70 && kind != 0x6f || flags > 1 { // funcref, externref
			return nil, errMalformed
		}
		if least > maxTableEntries {
			return nil, fmt.Errorf("a table of the module has more than %d entries", maxTableEntries)
		}
		out = binary.AppendUvarint(binary.AppendUvarint(append(out, kind, 1), least), most)
	}
	return out, c.end()
}

func interruptFunctions(c *cursor) ([]byte, error) {
	count := c.number()
	out := binary.AppendUvarint(nil, count)
	for range count {
		body := c.take(c.number())
		code, locals := &cursor{rest: body}, uint64(0)
		for groups := code.number(); groups > 0 && !code.broken; groups-- {
			locals += code.number()
			if kind := code.byte(); kind < 0x6f { // the lower ones are not of WebAssembly 2.0, and may take more bytes
				code.broken = true
			}
		}
		if c.broken || code.broken {
			return nil, errMalformed
		}
		if locals > maxLocals {
			return nil, fmt.Errorf("a function of the module has more than %d locals", maxLocals)
		}
		out = binary.AppendUvarint(out, uint64(len(body)+len(emptyLoop)))
		out = append(append(append(out, body[:len(body)-len(code.rest)]...), emptyLoop...), code.rest...)
	}
	return out, c.end()
}

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

// cursor reads the binary format. Past a mistake it gives zeros.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) take(n uint64) (taken []byte) {
	c.broken = c.broken || n > uint64(len(c.rest))
	if !c.broken {
		taken, c.rest = c.rest[:n], c.rest[n:]
	}
	return taken
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

// number reads an unsigned LEB128 of 32 bits.
func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	c.broken = c.broken || size <= 0 || size > binary.MaxVarintLen32 || n>>32 != 0
	if c.broken {
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *cursor) end() error {
	if c.broken || len(c.rest) > 0 {
		return errMalformed
	}
	return nil
}
