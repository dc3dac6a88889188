// Package dirs does to a directory what Unix and Windows do differently.
package dirs
