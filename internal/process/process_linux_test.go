package process

import (
	"net"
	"os"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func FuzzANameCannotForgeAParent(f *testing.F) {
	f.Add("bash")
	f.Add("a) S 1 1 1 1 (")
	f.Fuzz(func(t *testing.T, name string) {
		p, err := parseStat("9 (" + name + ") S 8 7 6 34816 9 0 0 0 0 0 0 0 0 0 20 0 1 0 555 0 0")
		if err != nil || p.Parent != 8 || p.Group != 7 || p.Session != 6 || !p.Terminal || p.Start != 555 {
			t.Errorf("got %+v, %v", p, err)
		}
	})
}

func TestAConnectionLeadsToItsProcess(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	testkit.Must(t, err)
	from, to := conn.LocalAddr().(*net.TCPAddr).AddrPort(), conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	if pid, found := AtTCP(from, to); !found || pid != os.Getpid() {
		t.Errorf("found process %d", pid)
	}
	conn.Close()
	if pid, found := AtTCP(from, to); found {
		t.Errorf("a closed connection leads to process %d", pid)
	}
}
