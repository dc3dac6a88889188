package main

import (
	"encoding/json"
	"unsafe"
)

// These keep the buffers from the garbage collector while the host uses them.
var input, output []byte

//go:wasmexport alloc
func alloc(size uint32) uint32 {
	input = make([]byte, size)
	return address(input)
}

//go:wasmexport before_act
func beforeAct(_, _ uint32) uint64 { return answer(judge) }

//go:wasmexport on_state
func onState(_, _ uint32) uint64 { return answer(tidy) }

// answer returns the output's address in the high half, and its length in the low. A panic is a fault.
func answer[In, Out any](hook func(In) Out) uint64 {
	var in In
	err := json.Unmarshal(input, &in)
	if err == nil {
		output, err = json.Marshal(hook(in))
	}
	if err != nil {
		panic(err)
	}
	return uint64(address(output))<<32 | uint64(len(output))
}

func address(b []byte) uint32 {
	return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) //nolint:gosec // the host needs the address
}

// The host calls these. Naming them keeps linters, which check this file for their own platform, content.
var _ = []any{alloc, beforeAct, onState}
