// Package scale holds thousands of sessions open on a cluster of three NATS servers, and measures what each costs.
// Its test needs Linux and the build tag "scale"; `make test-scale` runs it.
package scale
