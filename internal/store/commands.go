package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

const (
	// maxLine bounds a line of the NATS protocol. It is above the server's own limit.
	maxLine        = 16 << 10
	refusedSubject = live.CommandPrefix + "refused"
)

// forward copies a client's side of the NATS protocol to the server. Each message for a running
// service, which is a reviewer's command or a request for a live page, is refused unless admit passes it.
// It stops at anything that it does not understand, so the server never reads the stream in another way.
func forward(to io.Writer, from io.Reader, admit func(subject string) error) error {
	in, out := bufio.NewReaderSize(from, maxLine), bufio.NewWriter(to)
	for {
		if in.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		raw, err := in.ReadSlice('\n')
		if err != nil {
			return err
		}
		line := strings.TrimSuffix(string(raw), "\r\n")
		subject, reply, size, err := parseLine(line)
		if err != nil {
			return err
		}
		var sink io.Writer = out
		line += "\r\n"
		if isCommand(subject) {
			if err := admit(subject); err != nil {
				line, sink = refusal(reply, err), io.Discard
			}
		}
		if _, err := out.WriteString(line); err != nil {
			return err
		}
		if _, err := io.CopyN(sink, in, size); err != nil {
			return err
		}
	}
}

func isCommand(subject string) bool {
	return strings.HasPrefix(subject, live.CommandPrefix) || strings.HasPrefix(subject, live.ViewPrefix)
}

// parseLine returns the subjects of a message, and how many bytes follow its line. Other operations have none.
func parseLine(line string) (subject, reply string, size int64, err error) {
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
	if len(words) == 0 || strings.ContainsAny(line, "\t\r\n") {
		return "", "", 0, fmt.Errorf("unexpected line %.40q", line)
	}
	sizes := 1
	switch words[0] {
	case "CONNECT", "PING", "PONG", "SUB", "UNSUB":
		return "", "", 0, nil
	case "HPUB":
		sizes = 2
	case "PUB":
	default:
		return "", "", 0, fmt.Errorf("unexpected operation %.40q", words[0])
	}
	n, err := strconv.ParseUint(words[len(words)-1], 10, 31)
	subjects := len(words) - 1 - sizes
	if err != nil || subjects < 1 || subjects > 2 {
		return "", "", 0, fmt.Errorf("unexpected line %.40q", line)
	}
	if subjects == 2 {
		reply = words[2]
	}
	return words[1], reply, int64(n) + int64(len("\r\n")), nil
}

// refusal is the message that goes to the server in place of a refused command. It is answered with its own body, so the
// answer cannot overtake the peer's subscription to it.
func refusal(reply string, why error) string {
	body, _ := json.Marshal(live.Response{Error: why.Error()}) // a string
	return fmt.Sprintf("PUB %s %s %d\r\n%s\r\n", refusedSubject, reply, len(body), body)
}

// answerRefusals answers those messages until the connection is closed.
func answerRefusals(conn *bus.Conn) error {
	_, err := conn.NATS().Subscribe(refusedSubject, func(msg *nats.Msg) { _ = msg.Respond(msg.Data) }) // the peer times out
	return errors.Join(err, conn.NATS().Flush())
}
