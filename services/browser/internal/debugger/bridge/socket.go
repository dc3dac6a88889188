package bridge

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
)

// upgrade connects a WebSocket to a target, or to the browser for "", and returns when it has closed.
func (b *Bridge) upgrade(ctx context.Context, w http.ResponseWriter, r *http.Request, target string) error {
	if r.Header.Get("Upgrade") == "" {
		return errHandshake
	}
	if !b.sockets.TryAcquire(1) {
		return errTooManySockets
	}
	defer b.sockets.Release(1)
	peer, err := b.mux.Attach(ctx, target)
	if err != nil {
		return noTarget(err)
	}
	defer peer.Close()
	h := &handshake{ResponseWriter: w}
	socket, err := websocket.Accept(h, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // authorize has checked the origin
	})
	if err != nil {
		return errHandshake
	}
	b.relay(h.conn, socket, peer)
	return nil
}

// handshake drops websocket.Accept's error responses, which repeat the request's headers.
type handshake struct {
	http.ResponseWriter
	conn net.Conn
}

func (*handshake) Write(p []byte) (int, error) { return len(p), nil }

func (h *handshake) WriteHeader(status int) {
	if status == http.StatusSwitchingProtocols {
		h.ResponseWriter.WriteHeader(status)
	}
}

// Hijack keeps the connection, which relay closes if the debugger does not answer a close in time.
func (h *handshake) Hijack() (_ net.Conn, buffered *bufio.ReadWriter, err error) {
	h.conn, buffered, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffered, err
}

// relay carries messages both ways until either side or the bridge ends.
func (b *Bridge) relay(conn net.Conn, socket *websocket.Conn, peer *pipemux.Peer) {
	ctx, end := context.WithCancelCause(b.life)
	defer end(nil)
	var reading sync.WaitGroup
	reading.Go(func() { end(forward(socket, peer)) })
	written := make(chan struct{})
	go func() {
		defer close(written)
		for {
			data, err := peer.Receive()
			if err != nil || socket.Write(context.Background(), websocket.MessageText, data) != nil {
				end(err)
				return
			}
		}
	}()
	select {
	case <-ctx.Done():
	case <-peer.Done():
		end(peer.Err())
	}
	defer time.AfterFunc(b.times.Closing, func() { _ = conn.Close() }).Stop()
	peer.Close()
	<-written // what Chromium had said goes out before the close
	// This sends nothing if the library has echoed the debugger's own close, or refused one of its frames.
	_ = socket.Close(closeCode(context.Cause(ctx)))
	_ = conn.Close()
	reading.Wait()
}

// forward passes on the debugger's messages, and returns why it stopped.
func forward(socket *websocket.Conn, peer *pipemux.Peer) error {
	socket.SetReadLimit(-1) // the library would close with a reason of its own
	for {
		kind, r, err := socket.Reader(context.Background())
		if err != nil || kind != websocket.MessageText {
			return pipemux.ErrMalformed
		}
		data, err := io.ReadAll(io.LimitReader(r, pipemux.MaxMessage+1))
		switch {
		case err != nil:
			return pipemux.ErrMalformed
		case len(data) > pipemux.MaxMessage:
			return pipemux.ErrTooBig
		}
		if err := peer.Send(data); err != nil {
			return err
		}
	}
}

func closeCode(why error) (websocket.StatusCode, string) {
	switch {
	case errors.Is(why, errStopping), errors.Is(why, pipemux.ErrDetached):
		return websocket.StatusGoingAway, "going_away"
	case errors.Is(why, pipemux.ErrMalformed):
		return websocket.StatusProtocolError, "protocol_error"
	case errors.Is(why, pipemux.ErrTooBig):
		return websocket.StatusMessageTooBig, "message_too_big"
	case errors.Is(why, pipemux.ErrBacklog):
		return websocket.StatusTryAgainLater, "try_again_later"
	}
	return websocket.StatusInternalError, "internal_error"
}
