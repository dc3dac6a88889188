package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/clients"
	"github.com/dragonhead/dragon-head/services/hitl"
)

func consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use: "console", Short: "Review requests and take over sessions in a web browser", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error { return o.console(ctx) }),
	}
}

func (o operator) console(ctx context.Context) error {
	if err := o.checkPerson(); err != nil {
		return err
	}
	console, err := hitl.ListenConsole(hitl.ConsoleConfig{
		Console: o.cfg.Console, Key: []byte(rand.Text() + rand.Text()), Owner: osUser(), Log: o.log, Answers: o.answers,
		Admit: clients.Open(o.cfg.Home).CheckSender, Access: o.cfg.Access,
		Logs: func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error {
			return o.each(ctx, func(ctx context.Context, s source) error { return visit(ctx, s.conn) })
		},
		IdleLogs: func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error {
			return o.each(ctx, func(ctx context.Context, s source) error {
				if s.running {
					return nil
				}
				return visit(ctx, s.conn)
			})
		},
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Open this link to sign in. It works once; Enter makes another, and Ctrl-C stops the console.")
	fmt.Println(console.Link())
	go func() {
		for range enters() {
			fmt.Println(console.Link())
		}
	}()
	return console.Serve(ctx, func(ctx context.Context) error {
		return o.follow(ctx, func(ctx context.Context, s source) error {
			if !s.running {
				return nil
			}
			return console.Attach(ctx, s.conn)
		})
	})
}
