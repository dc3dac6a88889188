// Package faults kills, freezes, cuts off and upgrades the processes of a busy team, spoils their disks, and checks what the site and
// the log then hold. Its tests need Linux and the build tag "faults"; `make test-faults` and `make test-upgrade` run them.
package faults
