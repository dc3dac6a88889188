package replies

import (
	"regexp"
	"strings"
	"testing"
)

var answers = map[string]string{
	`{"ok":false,"error":"channel_not_found"}`:                                  `"ok" is false`,
	`{"Success":false,"id":7}`:                                                  `"success" is false`,
	`{"status":"ERROR","message":"Kichwa"}`:                                     `"status" is "error"`,
	`{"code":403,"msg":"x"}`:                                                    `"code" is an HTTP error status`,
	`{"errors":{"title":["taken"]}}`:                                            `"errors" is set`,
	`{"error":{"code":"badtoken","info":"x"},"servedby":"mw1"}`:                 `"error" is set`,
	`{"edit":{"result":"Failure","captcha":{}}}`:                                `"result" is "failure"`,
	`{"jsonrpc":"2.0","id":1,"error":{"code":-32602}}`:                          `"error" is set`,
	`{"id":1,"result":null,"error":"no"}`:                                       `"error" is set`,
	`[{"jsonrpc":"2.0","id":1,"result":1},{"jsonrpc":"2.0","id":2,"error":-1}]`: `"error" is set`,
	`{"data":{"save":null},"errors":[{"message":"x","path":["save"]}]}`:         `"errors" is set`,
	`{"data":{"save":{"user":null,"userErrors":[{"message":"x"}]}}}`:            `"usererrors" is set`,
	")]}'\n" + `{"error":true}`:                                                 `"error" is set`,

	`{"ok":true,"error":"deprecated"}`:                              "",
	`{"error":null,"errors":[],"status":"ok","code":200}`:           "",
	`{"error":0,"errors":{"title":[]}}`:                             "",
	`{"error":{"code":0,"message":"OK"}}`:                           "",
	`{"id":7,"status":"failed","error":"disk full"}`:                "",
	`{"data":{"id":7,"lastRun":{"status":"failed"}}}`:               "",
	`{"data":{"cancel":{"id":7,"status":"FAILED"}}}`:                "",
	`[{"name":"build","status":"failed"}]`:                          "",
	`{"data":{"save":{"a":null}},"errors":[{"path":["save","a"]}]}`: "",
	`{"data":{"save":{"errors":[]}}}`:                               "",
	`{"edit":{"result":"Success"}}`:                                 "",
	`{"jsonrpc":"2.0","id":1,"result":false}`:                       "",
	`{"ok":false`:         "",
	`<p>{"ok":false}</p>`: "",
	`{"ok":false,"text":"` + strings.Repeat("x", MaxBytes) + `"}`: "",
}

func TestFailure(t *testing.T) {
	for body, want := range answers {
		if got := Failure([]byte(body)); got != want {
			t.Errorf("%.100s: got %q, want %q", body, got, want)
		}
	}
}

func FuzzFailureRepeatsNoTextOfTheSite(f *testing.F) {
	for body := range answers {
		f.Add([]byte(body))
	}
	ours := regexp.MustCompile(`^("(ok|succe\w+|\w*errors?|stat\w*|result|code)" is (false|set|"(error|fail\w*)"|an HTTP error status))?$`)
	f.Fuzz(func(t *testing.T, body []byte) {
		if why := Failure(body); !ours.MatchString(why) {
			t.Errorf("got %q", why)
		}
	})
}
