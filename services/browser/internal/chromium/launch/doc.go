// Package launch finds a Chromium and runs it: sandboxed, silent on the
// network, on a throwaway profile, and never for longer than this process.
//
// Begin with [Launch]. Speaking the DevTools protocol over
// [Process.Transport] is the caller's work.
package launch
