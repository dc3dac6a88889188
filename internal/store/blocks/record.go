// Package blocks checks, copies and mends the files of a NATS stream.
//
// A NATS server that meets a bad record cuts its file there, and so destroys every intact record
// behind it. This package therefore looks before a server starts, and keeps copies while one runs.
// The tests tie it to the server's file format.
package blocks

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"iter"

	"github.com/minio/highwayhash"
)

// A block file is a series of records. Each has, in little-endian order:
//
//	length (4), sequence (8), time in nanoseconds (8), the subject's length (2), the subject,
//	the headers' length (4) and the headers if it has any, the body, a checksum (8)
const (
	headBytes = 22
	sumBytes  = highwayhash.Size64

	hasHeaders = 1 << 31 // in the length
	erased     = 1 << 63 // in the sequence: its message has been removed
	tombstone  = 1 << 62 // in the sequence: it says that an earlier message has been removed

	maxSequence = 1 << 48 // far above any real one; it spares most garbage the checksum
)

var littleEndian = binary.LittleEndian

// record is an intact record or, with a nil raw, a run of bytes that holds none.
type record struct {
	raw       []byte
	seq       uint64
	time      int64
	tombstone bool
}

// checksum returns the hash that NATS keeps for what has a name.
func checksum(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	h, _ := highwayhash.New64(key[:]) // fails only for a key of another length
	return h
}

func blockChecksum(stream string, index int) hash.Hash64 {
	return checksum(fmt.Sprintf("%s-%d", stream, index))
}

// records yields a block's records in order. After bad bytes it goes on at the next intact one.
func records(data []byte, h hash.Hash64) iter.Seq[record] {
	return func(yield func(record) bool) {
		var sum [sumBytes]byte
		for inGarbage := false; len(data) > 0; {
			r := parse(data, h, sum[:0])
			if (r.raw != nil || !inGarbage) && !yield(r) {
				return
			}
			inGarbage, data = r.raw == nil, data[max(1, len(r.raw)):]
		}
	}
}

// leading measures the intact records at the start of a block's data, and finds their highest sequence.
// garbledWithin says that others come after the bad bytes that follow them.
func (s Stream) leading(index int, data []byte) (size int, last uint64, garbledWithin bool) {
	garbled := false
	for r := range records(data, blockChecksum(s.name(), index)) {
		if garbled {
			return size, last, true
		}
		garbled, size, last = r.raw == nil, size+len(r.raw), max(last, r.seq)
	}
	return size, last, false
}

// parse returns the record at the start of data.
func parse(data []byte, h hash.Hash64, sum []byte) record {
	if len(data) < headBytes+sumBytes {
		return record{}
	}
	length, marked := littleEndian.Uint32(data), littleEndian.Uint64(data[4:])
	size, seq, subjectEnd := int(length&^hasHeaders), marked&^(erased|tombstone), headBytes+int(littleEndian.Uint16(data[20:]))
	if seq > maxSequence || size > len(data) || size < subjectEnd+sumBytes {
		return record{}
	}
	rest := data[subjectEnd : size-sumBytes]
	if length&hasHeaders != 0 {
		// The checksum leaves out the headers' length.
		if len(rest) < 4 || int64(littleEndian.Uint32(rest)) != int64(bytes.Index(rest[4:], []byte("\r\n\r\n"))+4) {
			return record{}
		}
		rest = rest[4:]
	}
	h.Reset()
	h.Write(data[4:20])
	h.Write(data[headBytes:subjectEnd])
	h.Write(rest)
	if !bytes.Equal(h.Sum(sum), data[size-sumBytes:size]) {
		return record{}
	}
	return record{raw: data[:size], seq: seq, time: int64(littleEndian.Uint64(data[12:])), tombstone: marked&tombstone != 0}
}

// appendEmpty adds a record with no headers and no body to a block.
func appendEmpty(block []byte, h hash.Hash64, subject string, seq uint64, time int64) []byte {
	start := len(block)
	block = littleEndian.AppendUint32(block, uint32(headBytes+len(subject)+sumBytes))
	block = littleEndian.AppendUint64(block, seq)
	block = littleEndian.AppendUint64(block, uint64(time))
	block = littleEndian.AppendUint16(block, uint16(len(subject)))
	block = append(block, subject...)
	h.Reset()
	h.Write(block[start+4 : start+20])
	h.Write(block[start+headBytes:])
	return h.Sum(block)
}
