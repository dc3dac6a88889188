// Package stdio is MCP's line transport for a server that must outlive a bad
// line, answer what it has read before it stops, and keep its calls in order.
// The SDK's own transport does none of the three.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MaxLine bounds one message.
const MaxLine = 10 << 20

// Conn is one client's connection. It is its own transport.
type Conn struct {
	in       io.Reader
	out      io.Writer
	atEOF    func()
	incoming chan jsonrpc.Message
	closed   chan struct{}
	close    func()
	writing  sync.Mutex
	open     sync.WaitGroup // requests not yet answered

	mu     sync.Mutex
	byID   map[jsonrpc.ID]*Place
	places map[*mcp.RequestExtra]*Place
	last   <-chan struct{}
}

// Place is a request's place in the order of arrival. The SDK runs handlers concurrently.
type Place struct {
	// Ready is closed when every earlier tool call has left its place.
	Ready <-chan struct{}
	// Leave lets the next call go ahead. It may be called more than once.
	Leave func()
	extra *mcp.RequestExtra
}

// New returns a connection. At the end of its input it calls atEOF, and closes once every request has its answer.
func New(in io.Reader, out io.Writer, atEOF func()) *Conn {
	first := make(chan struct{})
	close(first)
	c := &Conn{
		in: in, out: out, atEOF: atEOF, incoming: make(chan jsonrpc.Message), closed: make(chan struct{}),
		byID: map[jsonrpc.ID]*Place{}, places: map[*mcp.RequestExtra]*Place{}, last: first,
	}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

// Connect implements mcp.Transport.
func (c *Conn) Connect(context.Context) (mcp.Connection, error) {
	go c.readLines()
	return c, nil
}

func (c *Conn) readLines() {
	defer c.close()
	for r := bufio.NewReader(c.in); ; {
		line, tooLong, err := readLine(r)
		if msg := c.decode(bytes.TrimSpace(line), tooLong); msg != nil {
			select {
			case c.incoming <- msg:
			case <-c.closed:
				return
			}
		}
		if err != nil {
			c.atEOF()
			c.open.Wait()
			return
		}
	}
}

func readLine(r *bufio.Reader) (line []byte, tooLong bool, err error) {
	for {
		part, err := r.ReadSlice('\n')
		tooLong = tooLong || len(line)+len(part) > MaxLine
		if !tooLong {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

// decode returns the message on a line, or answers the line itself.
func (c *Conn) decode(line []byte, tooLong bool) jsonrpc.Message {
	refuse := func(code int, message string) jsonrpc.Message {
		_ = c.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message)) // the next answer meets the same error
		return nil
	}
	switch {
	case tooLong:
		return refuse(jsonrpc.CodeInvalidRequest, "the line is over 10 MiB")
	case len(line) == 0:
		return nil
	case !utf8.Valid(line) || !json.Valid(line):
		return refuse(jsonrpc.CodeParseError, "the line is not JSON in UTF-8")
	}
	msg, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		return refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
	}
	if request, ok := msg.(*jsonrpc.Request); ok && request.IsCall() && !c.admit(request) {
		return refuse(jsonrpc.CodeInvalidRequest, "a request with that id is still in progress")
	}
	return msg
}

func (c *Conn) admit(request *jsonrpc.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID[request.ID] != nil {
		return false
	}
	place := &Place{Leave: func() {}, extra: &mcp.RequestExtra{}}
	if request.Method == "tools/call" {
		ready, left := c.last, make(chan struct{})
		place.Ready, c.last = ready, left
		place.Leave = sync.OnceFunc(func() { go func() { <-ready; close(left) }() })
	}
	request.Extra, c.byID[request.ID], c.places[place.extra] = place.extra, place, place
	c.open.Add(1)
	return true
}

// Place returns the place of a tool call that is being handled.
func (c *Conn) Place(extra *mcp.RequestExtra) *Place {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.places[extra]
}

// Read implements mcp.Connection.
func (c *Conn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-c.incoming:
		return msg, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write implements mcp.Connection.
func (c *Conn) Write(_ context.Context, msg jsonrpc.Message) error {
	if response, ok := msg.(*jsonrpc.Response); ok {
		c.mu.Lock()
		if place := c.byID[response.ID]; place != nil {
			delete(c.byID, response.ID)
			delete(c.places, place.extra)
			place.Leave()
			defer c.open.Done()
		}
		c.mu.Unlock()
		msg = withoutEcho(response)
	}
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	return c.writeLine(line)
}

// withoutEcho rewords the SDK's error for params that it cannot decode, which quotes them whole, typed passwords included.
func withoutEcho(r *jsonrpc.Response) *jsonrpc.Response {
	if r.Error == nil || !strings.Contains(r.Error.Error(), "invalid params: unmarshaling") {
		return r
	}
	return &jsonrpc.Response{ID: r.ID, Error: &jsonrpc.Error{
		Code: jsonrpc.CodeInvalidParams, Message: "a member of params has the wrong type: a call takes name (string), arguments (object) and _meta (object)",
	}}
}

func (c *Conn) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}

// Close implements mcp.Connection.
func (c *Conn) Close() error {
	c.close()
	return nil
}

// SessionID implements mcp.Connection.
func (c *Conn) SessionID() string { return "" }
