package bridge

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		listen, advertise string
		allow, remote     bool
		want              string // the URL on port 9222, or part of the error
	}{
		{"127.0.0.1:0", "", false, false, "http://127.0.0.1:9222"},
		{" LocalHost:9222 ", "", false, false, "http://127.0.0.1:9222"},
		{"[::1]:0", "", true, false, "http://[::1]:9222"},
		{"127.0.0.1:0", "localhost:7000", false, false, "http://localhost:7000"},
		{"127.0.0.1:0", "https://debug.example", false, true, "https://debug.example"},
		{":9222", "Debug.example", true, true, "http://debug.example:9222"},
		{"0.0.0.0:9222", "http://127.0.0.1:7000/", true, true, "http://127.0.0.1:7000"},
		{"[::]:9222", "[2001:db8::1]", true, true, "http://[2001:db8::1]:9222"},
		{"0.0.0.0:9222", "", true, false, "needs both"},
		{":9222", "debug.example", false, false, "needs both"},
		{"192.0.2.1:9222", "", false, false, "needs both"},
		{"9222", "", false, false, "--listen: expected"},
		{"debug.example:9222", "debug.example", true, false, "--listen: expected"},
		{"127.0.0.1:70000", "", false, false, "--listen: expected"},
		{":0", "ws://debug.example", true, false, "nothing else"},
		{":0", "https://debug.example/path", true, false, "nothing else"},
		{":0", "https://me:secret@debug.example", true, false, "nothing else"},
		{":0", "debug.example?", true, false, "nothing else"},
		{":0", "debug.example:0", true, false, "a port"},
		{":0", "0.0.0.0", true, false, "can connect to"},
		{":0", "*.example", true, false, "can connect to"},
		{":0", ":9222", true, false, "can connect to"},
	} {
		addr, err := ParseAddress(c.listen, c.advertise, c.allow)
		if !strings.HasPrefix(c.want, "http") {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v gave the error %v", c, err)
			}
		} else if public := addr.names(9222).public; err != nil || public.String() != c.want || addr.Remote() != c.remote {
			t.Errorf("%+v gave %s, remote %t, %v", c, &public, addr.Remote(), err)
		}
	}
}
