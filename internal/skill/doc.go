// Package skill is the file format of skills: jobs that are written down once and then repeated without a model.
//
// Version 1 is Dragon Head 0.4's. Version 2 adds what makes one writable by hand.
//
// # Recording
//
// [Recorder] keeps the navigations, acts and waits that succeeded, and names each target by role and name, with its row
// if several share those. Every typed or chosen value becomes a parameter, and so does its echo: after a search for
// user217, a click on the link "user217" follows the parameter. Masked text becomes a parameter too, and a vault secret
// stays a reference. Fields that were given the same value share one parameter, with a warning. A value of under three
// characters is recognised only as a whole name, and a drag's target only as CSS.
//
// A step that sent a write gets "sends", and after it a wait for what the page then showed: words of a confirmation or a
// new heading, and a part of the new path. Both leave out numbers, masked text and what was typed. A warning names each
// write that showed nothing, or that the site refused.
package skill
