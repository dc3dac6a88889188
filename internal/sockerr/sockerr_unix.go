//go:build unix

package sockerr

import "syscall"

// Why a socket could not be bound or connected.
const (
	InUse       = syscall.EADDRINUSE
	Refused     = syscall.ECONNREFUSED
	Unsupported = syscall.EAFNOSUPPORT
)
