package edge

// RunWithGrace is Run with a chosen wait after the end of input.
var RunWithGrace = run
