// Package dist installs the last commit as a user would, outside the checkout, and runs it.
// Run it with make test-dist.
package dist
