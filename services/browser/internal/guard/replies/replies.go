// Package replies recognises a JSON answer that reports a failure, as many APIs give with status 200. It does no I/O.
package replies

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxBytes is the size of the largest answer that is read. Failures are short.
const MaxBytes = 64 << 10

// Some sites put one of these before their JSON, so that another site cannot run it as a script.
var prefixes = []string{"\ufeff", ")]}',", ")]}'", "for (;;);", "for(;;);", "while(1);"}

var (
	successFlags = []string{"ok", "success", "succeeded"}
	errorMembers = []string{"error", "errors", "usererrors"}
	statusWords  = []string{"status", "result", "stat"}
	statusCodes  = []string{"status", "statuscode", "status_code", "code"}
	failureWords = []string{"error", "fail", "failed", "failure"}
	noErrorWords = []string{"", "0", "false", "none", "null", "ok", "success"}
)

// Failure says how an answer reports a failure, as in `"ok" is false`, or returns "". The result holds none of the site's own text.
func Failure(body []byte) string {
	if len(body) > MaxBytes {
		return ""
	}
	for _, prefix := range prefixes {
		body = bytes.TrimPrefix(body, []byte(prefix))
	}
	var answer any
	if json.Unmarshal(body, &answer) != nil {
		return ""
	}
	batch, isBatch := answer.([]any)
	if !isBatch {
		return ofAnswer(members(answer))
	}
	for _, item := range batch {
		// Only JSON-RPC's, GraphQL's and tRPC's batches count. Any other list holds records.
		o := members(item)
		if o["jsonrpc"] == nil && o["errors"] == nil && len(o) > 1 {
			continue
		}
		if why := ofAnswer(o); why != "" {
			return why
		}
	}
	return ""
}

// object is a JSON object with its names in lower case.
type object map[string]any

func members(value any) object {
	given, _ := value.(map[string]any)
	o := object{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		o[strings.ToLower(name)] = given[name]
	}
	return o
}

func ofAnswer(o object) string {
	if o.isPartialResult() {
		delete(o, "errors")
	}
	if why, decided := o.failure(); decided {
		return why
	}
	// GraphQL reports on each mutation under data, and MediaWiki under the action's name.
	if results := members(o["data"]); len(o) == 1 || len(o) == 2 && o["extensions"] != nil {
		for _, name := range slices.Sorted(maps.Keys(results)) {
			if why, _ := members(results[name]).failure(); why != "" && results["id"] == nil {
				return why
			}
		}
	}
	for _, inner := range o {
		if members(inner)["result"] == "Failure" {
			return `"result" is "failure"`
		}
	}
	return ""
}

// failure looks at one object's own members. It has decided if they report a failure or a success, or if the object is a record.
func (o object) failure() (why string, decided bool) {
	for _, name := range successFlags {
		if flag, ok := o[name].(bool); ok && flag {
			return "", true
		} else if ok {
			return fmt.Sprintf("%q is false", name), true
		}
	}
	if o.isRecord() {
		return "", true
	}
	for _, name := range errorMembers {
		if holdsError(o[name]) {
			return fmt.Sprintf("%q is set", name), true
		}
	}
	for _, name := range statusWords {
		word, _ := o[name].(string)
		if i := slices.Index(failureWords, strings.ToLower(word)); i >= 0 {
			return fmt.Sprintf("%q is %q", name, failureWords[i]), true
		}
	}
	for _, name := range statusCodes {
		if code, _ := o[name].(float64); code >= 400 && code < 600 {
			return fmt.Sprintf("%q is an HTTP error status", name), true
		}
	}
	return "", false
}

// isRecord reports whether the object is the thing that was saved, whose status or error is its own, as with a failed job.
func (o object) isRecord() bool {
	_, hasResult := o["result"]
	return o["id"] != nil && o["jsonrpc"] == nil && !hasResult
}

// isPartialResult reports whether every GraphQL mutation has run, and the errors are about fields of their results.
func (o object) isPartialResult() bool {
	errors, _ := o["errors"].([]any)
	return len(errors) > 0 && !slices.ContainsFunc(errors, func(e any) bool {
		path, _ := members(e)["path"].([]any)
		return len(path) < 2 || members(o["data"])[strings.ToLower(fmt.Sprint(path[0]))] == nil
	})
}

func holdsError(value any) bool {
	switch v := value.(type) {
	case bool:
		return v
	case float64:
		return v != 0
	case string:
		return !slices.Contains(noErrorWords, strings.ToLower(v))
	case []any:
		return slices.ContainsFunc(v, holdsError)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), holdsError)
	}
	return false
}
