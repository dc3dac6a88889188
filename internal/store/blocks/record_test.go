package blocks

import (
	"bytes"
	"testing"
)

func FuzzRecordsAmongGarbage(f *testing.F) {
	h := blockChecksum("DH", 1)
	f.Add([]byte{}, []byte{0, 0, 0, 0})
	f.Add(appendEmpty(nil, h, "dh.a", 7, 1)[:20], []byte("\x26\x00\x00\x80\x01\x00\x00\x00\x00\x00\x00\x00timetime\x00\x00\xff\xff\xff\xff\r\n\r\nchecksum"))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		intact := appendEmpty(nil, h, "dh.intact", 9, 1)
		found := false
		for r := range records(bytes.Join([][]byte{before, intact, after}, nil), h) {
			found = found || bytes.Contains(r.raw, intact)
		}
		if !found {
			t.Error("the intact record was not found")
		}
	})
}
