package sockerr

import "golang.org/x/sys/windows"

// Why a socket could not be bound or connected.
const (
	InUse       = windows.WSAEADDRINUSE
	Refused     = windows.WSAECONNREFUSED
	Unsupported = windows.WSAEAFNOSUPPORT
)
