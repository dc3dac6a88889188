package cli

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dragonhead/dragon-head/cmd/internal/demo"
)

func demoCommand() *cobra.Command {
	var site string
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a $900 expense stop for a person", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if site != "" {
				return demo.ServeSite(cmd.Context(), site, os.Stdout)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			cfg, _, err := loadConfig()
			if err != nil {
				return err
			}
			chromium := []string{
				"CHROME_PATH=" + cfg.ChromePath, "BROWSER_SHOW_WINDOW=" + strconv.FormatBool(cfg.Browser.ShowWindow), "BROWSER_NO_SANDBOX=" + strconv.FormatBool(cfg.Browser.NoSandbox),
			}
			terminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
			return demo.Run(cmd.Context(), demo.Config{Executable: self, Chromium: chromium, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Terminal: terminal})
		},
	}
	cmd.Flags().StringVar(&site, "site", "", "only serve the expense site, at this `host:port`, for an agent of your own")
	return cmd
}
