// Package platforms runs the linux/arm64 build under qemu-user and the Windows build under Wine.
// Run it with make test-platforms.
package platforms
