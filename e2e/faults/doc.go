// Package faults kills and freezes the processes of a busy team, and checks what the site and
// the log then hold. Its tests need the build tag "faults"; `make test-faults` runs them.
package faults
