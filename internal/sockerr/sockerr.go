// Package sockerr names socket errors for errors.Is. On Windows, those of package syscall match nothing.
package sockerr
