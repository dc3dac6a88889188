package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero/api"
)

// An abi is one way of calling a guest, with its limits.
type abi struct {
	moduleBytes  int
	messageBytes int // of an input, and of an output
	callLimit    time.Duration
	wasi         bool
	hook         string // its type, as typeOf writes it
	alloc        string // the same of the allocator, if there is one
	// exchange returns a view of the guest's memory.
	exchange func(ctx context.Context, guest *instance, input []byte) ([]byte, error)
}

const (
	// ABI 1 has the input at 0, the output after it, and then the output's length.
	fixedBytes    = 16 << 10
	fixedOutput   = fixedBytes
	fixedLength   = 2 * fixedBytes
	allocateBytes = 1 << 20
	allocator     = "alloc"
)

var abis = map[int]abi{
	1: {
		moduleBytes: 2 << 20, messageBytes: fixedBytes, callLimit: 50 * time.Millisecond,
		hook: "(i32, i32, i32, i32) -> ()", exchange: exchangeFixed,
	},
	2: {
		moduleBytes: MaxModuleBytes, messageBytes: allocateBytes, callLimit: time.Second, wasi: true,
		hook: "(i32, i32) -> (i64)", alloc: "(i32) -> (i32)", exchange: exchangeAllocated,
	},
}

var errOutside = errors.New("it named an address outside its memory")

func exchangeFixed(ctx context.Context, guest *instance, input []byte) ([]byte, error) {
	memory := guest.Memory()
	// The length is cleared so that a hook which writes nothing does not repeat its last answer.
	if !memory.Write(0, input) || !memory.WriteUint32Le(fixedLength, 0) {
		return nil, errors.New("its memory is smaller than one page")
	}
	if _, err := guest.hook.Call(ctx, 0, uint64(len(input)), fixedOutput, fixedLength); err != nil {
		return nil, err
	}
	length, _ := memory.ReadUint32Le(fixedLength) // memory never shrinks
	return output(memory, fixedOutput, length, fixedBytes)
}

func exchangeAllocated(ctx context.Context, guest *instance, input []byte) ([]byte, error) {
	at, err := guest.alloc.Call(ctx, uint64(len(input)))
	if err != nil {
		return nil, err
	}
	if !guest.Memory().Write(uint32(at[0]), input) {
		return nil, errOutside
	}
	answer, err := guest.hook.Call(ctx, at[0], uint64(len(input)))
	if err != nil {
		return nil, err
	}
	return output(guest.Memory(), uint32(answer[0]>>32), uint32(answer[0]), allocateBytes)
}

func output(memory api.Memory, at, length, limit uint32) ([]byte, error) {
	if length > limit {
		return nil, fmt.Errorf("its answer is over the limit of %d bytes", limit)
	}
	view, ok := memory.Read(at, length)
	if !ok {
		return nil, errOutside
	}
	return view, nil
}
