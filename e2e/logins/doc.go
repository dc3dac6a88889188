// Package logins tests profile login and profile import --from-chrome with a full Chromium, on a display of its own.
// Run it with make test-logins.
package logins
