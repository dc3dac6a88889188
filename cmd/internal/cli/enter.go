package cli

import (
	"bufio"
	"errors"
	"os"
	"syscall"
	"time"
)

// enters reports each line that the person enters. With no terminal, stdin ends at once, and there are none.
func enters() <-chan struct{} {
	const backgroundPoll = 500 * time.Millisecond
	keepRunningInBackground()
	entered := make(chan struct{})
	go func() {
		for stdin := bufio.NewReader(os.Stdin); ; {
			switch _, err := stdin.ReadString('\n'); {
			case err == nil:
				entered <- struct{}{}
			case errors.Is(err, syscall.EIO): // a background job, which the person may yet bring forward
				time.Sleep(backgroundPoll)
			default:
				return
			}
		}
	}()
	return entered
}
