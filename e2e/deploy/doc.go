// Package deploy tests what is in deploy/, on a real Docker engine and a real Kubernetes API server.
// It is behind the build tag "deploy": run `make compose-test` or `make k8s-test`.
package deploy
