package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser"
)

func cdpCommand() *cobra.Command {
	session := browser.CDP{Opened: announceCDP}
	cmd := &cobra.Command{
		Use: "cdp", Short: "Open a browser for a debugger, and print its DevTools URL", Args: cobra.NoArgs,
		Long: "Open one session on a Chromium of its own, and print a secret URL for Playwright, Puppeteer or DevTools.\n" +
			"No rule applies to what the debugger does. The network guard does, and the log records that the session was opened.",
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			if err := session.Check(); err != nil {
				return usageError{err}
			}
			session.Caller = osUser()
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			p := o.process()
			p.Debug = func(ctx context.Context, conn *bus.Conn, metricsAddr string) error {
				if err := session.Run(ctx, conn, o.cfg, o.log, metricsAddr); err != nil {
					return err
				}
				stop() // a debugger that closes the browser asks the process to stop
				<-ctx.Done()
				return nil
			}
			if o.cfg.NATSURL != "" {
				return p.Run(ctx, events.Browser)
			}
			return p.Run(ctx, events.Browser, events.Audit)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&session.Listen, "listen", "127.0.0.1:0", "the `address` to listen on; port 0 is any free one")
	flags.StringVar(&session.Advertise, "advertise", "", "the `host` in the URL, as HOST[:PORT] or http[s]://HOST[:PORT]; https needs a TLS terminator in front")
	flags.BoolVar(&session.AllowRemote, "allow-remote", false, "allow --listen beyond loopback, together with --advertise")
	return cmd
}

func announceCDP(session, url string) error {
	fmt.Fprintf(os.Stderr, "Session %s is open, and no rule applies to it. Ctrl-C ends it.\n"+
		"Keep this URL secret: it controls the browser, and through it the files of the browser's user.\n", session)
	if strings.HasPrefix(url, "https:") {
		fmt.Fprintln(os.Stderr, "Dragon Head itself speaks no TLS here: the URL works only through your terminator.")
	}
	_, err := fmt.Println(url)
	return err
}
