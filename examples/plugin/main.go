// This is a plugin for Dragon Head's ABI 2. docs/plugins.md says how to build and sign it.
//
// It refuses to send gift cards, has a person approve more than 500 of any
// currency, and keeps sponsored lines from the agent. abi.go is the same for any plugin.
package main

import (
	"slices"
	"strconv"
	"strings"
)

const limit = 500

// proposal has only the facts that this plugin uses.
type proposal struct {
	Effect struct {
		Request *struct {
			Fields []struct{ Name, Value string }
		}
	}
	Amount *struct{ Value string }
}

type verdict struct {
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`
}

func judge(p proposal) verdict {
	request := p.Effect.Request
	if request == nil {
		return verdict{Action: "allow"}
	}
	for _, field := range request.Fields {
		if field.Name == "sku" && strings.HasPrefix(field.Value, "GIFT-") {
			return verdict{"block", "Gift cards are never bought by an agent"}
		}
	}
	if p.Amount != nil {
		if amount, err := strconv.ParseFloat(p.Amount.Value, 64); err != nil || amount > limit {
			return verdict{"require_human_approval", p.Amount.Value + " is over the limit of " + strconv.Itoa(limit)}
		}
	}
	return verdict{Action: "allow"}
}

type node struct {
	Role       string            `json:"role"`
	ID         int               `json:"id"`
	Label      string            `json:"label,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Children   []node            `json:"children,omitempty"`
}

func tidy(page node) node {
	page.Children = slices.DeleteFunc(page.Children, func(line node) bool {
		return len(line.Children) > 0 && strings.HasPrefix(line.Children[0].Label, "Sponsored")
	})
	return page
}

// main is never run: the module is built as a library.
func main() {}
