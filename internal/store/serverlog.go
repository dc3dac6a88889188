package store

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
)

// serverLog passes on the NATS server's complaints, and keeps the one that stopped it.
type serverLog struct {
	log        *slog.Logger
	fatal      atomic.Pointer[error]
	unwritable func(cause error)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.fatal.CompareAndSwap(nil, &err)
	l.Errorf(format, v...)
}

func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.log.Error(text)
	// After this the stream takes no write, and answers none, until the server starts again.
	if _, cause, failed := strings.Cut(text, "> DH' critical write error: "); failed {
		cause = cause[strings.LastIndex(cause, ":")+1:] // the agent need not learn the path
		l.unwritable(fmt.Errorf("the log's disk cannot be written (%s); once it can, the server must be restarted", strings.TrimSpace(cause)))
	}
}

func (l *serverLog) Warnf(format string, v ...any) { l.log.Warn(fmt.Sprintf(format, v...)) }
func (*serverLog) Noticef(string, ...any)          {}
func (*serverLog) Debugf(string, ...any)           {}
func (*serverLog) Tracef(string, ...any)           {}
