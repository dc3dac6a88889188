// Package jobs measures whole jobs in Gitea and MediaWiki, done by Dragon Head and by Playwright MCP
// from one script. Its code is behind the build tag "apps". Run it with `make bench-jobs`.
package jobs
