// Command dist builds a release into dist/: an archive and an npm package for each GOOS/GOARCH
// that it is given, the npm launcher, the install script and SHA256SUMS. Run it with make dist.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"
)

const outDir = "dist"

func main() {
	version := flag.String("version", "", "the release's `version`, such as 1.2.3")
	flag.Parse()
	if err := run(*version, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(version string, names []string) error {
	if v := "v" + version; semver.Canonical(v) != v {
		return fmt.Errorf("%q is not a version; write it as 1.2.3 or 1.2.3-rc.1", version)
	}
	if len(names) == 0 {
		return errors.New("name a target, such as linux/amd64")
	}
	var targets []target
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		t, err := parseTarget(name)
		if err != nil {
			return err
		}
		targets = append(targets, t)
	}
	work, err := os.MkdirTemp("", "dragon-head-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	r := release{version: version, work: work}
	if err := r.write(targets); err != nil {
		return err
	}
	return writeSums()
}

// A release is one version, being built.
type release struct {
	version string
	work    string // holds the programs until they are packed
}

func (r release) write(targets []target) error {
	// Sums must not cover what an earlier run left.
	if err := errors.Join(os.RemoveAll(outDir), os.Mkdir(outDir, 0o755)); err != nil { //nolint:gosec // a release is public
		return err
	}
	completions, err := r.completions()
	if err != nil {
		return err
	}
	for _, t := range targets {
		fmt.Println("building", t)
		built, err := r.build(t)
		if err != nil {
			return err
		}
		notices, err := thirdPartyNotices(t)
		if err != nil {
			return err
		}
		legal := []file{{name: "LICENSE", from: "LICENSE"}, {name: "THIRD-PARTY-NOTICES", data: notices}}
		if err := writeArchive(t.archive(), "", slices.Concat(built, legal, completions)); err != nil {
			return err
		}
		if err := r.writePlatformPackage(t, append(legal, built[0])); err != nil {
			return err
		}
	}
	script, err := os.ReadFile("packaging/install.sh")
	if err != nil {
		return err
	}
	return errors.Join(r.writeLauncherPackage(targets), os.WriteFile(filepath.Join(outDir, "install.sh"), script, 0o644)) //nolint:gosec // a release is public
}

// writeSums writes them as sha256sum does.
func writeSums() error {
	entries, err := os.ReadDir(outDir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(outDir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	return os.WriteFile(filepath.Join(outDir, "SHA256SUMS"), sums, 0o644) //nolint:gosec // a release is public
}
