package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/termtext"
)

// maxCell bounds a table's cell, in characters.
const maxCell = 100

// warn writes to stderr at every log level.
func warn(warning string) { fmt.Fprintln(os.Stderr, "dragon-head: warning:", warning) }

func jsonFlag(cmd *cobra.Command, into *bool) *cobra.Command {
	cmd.Flags().BoolVar(into, "json", false, "print one JSON object a line")
	return cmd
}

func printJSON(v any) error {
	line, err := json.Marshal(v)
	if err == nil {
		_, err = fmt.Printf("%s\n", termtext.JSON(line))
	}
	return err
}

// printItem prints an item as JSON, or else its text.
func printItem(item any, asJSON bool, text string) error {
	if asJSON {
		return printJSON(item)
	}
	_, err := fmt.Println(text)
	return err
}

// printList prints items as JSON or as a table. A table with no rows is a remark on stderr.
// It returns readErr too, so that a log or an item that cannot be read does not hide the others.
func printList[T any](items []T, readErr error, asJSON bool, none, header string, row func(T) []string) error {
	if asJSON {
		for _, item := range items {
			if err := printJSON(item); err != nil {
				return err
			}
		}
		return readErr
	}
	if len(items) == 0 {
		if readErr == nil {
			fmt.Fprintln(os.Stderr, none)
		}
		return readErr
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			limit := maxCell
			if strings.Contains(cell, "://") { // two addresses may differ only at their ends
				limit = len(cell)
			} else if i == len(cells)-1 { // it pushes no other aside
				limit = maxDetail
			}
			cells[i] = cmp.Or(termtext.Line(cell, limit), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return errors.Join(readErr, table.Flush())
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// unique returns the one item whose id starts with prefix, which the matches all do.
func unique[T any](matches []T, noun, prefix, listCommand string, id func(T) string) (none T, err error) {
	var ids []string
	for _, m := range matches {
		if id(m) == prefix || len(matches) == 1 {
			return m, nil
		}
		ids = append(ids, id(m))
	}
	if len(ids) == 0 {
		return none, fmt.Errorf("no %s has an id that starts with %q; see `dragon-head %s`", noun, prefix, listCommand)
	}
	return none, fmt.Errorf("%q starts the ids of %d %ss, such as %s and %s: type more of it", prefix, len(ids), noun, ids[0], ids[1])
}
