package artifact

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Scheme leads an artifact's name in its URI.
const Scheme = "artifact:"

const (
	maxName      = 100
	maxExtension = 16
)

var (
	bareName   = regexp.MustCompile(`^[A-Za-z0-9][\w-]*(\.[\w-]+)*$`)
	notInAName = regexp.MustCompile(`[^\w.-]+`)
	dots       = regexp.MustCompile(`\.{2,}`)
)

// ErrName means that a name is not one that an artifact can have.
var ErrName = fmt.Errorf("an artifact's name is up to %d letters, digits, hyphens, underscores and single dots, starts with a letter or a digit, and has no folder", maxName)

// CheckName returns ErrName unless a name is bare, and means the same on every file system.
func CheckName(name string) error {
	if len(name) > maxName || !bareName.MatchString(name) {
		return ErrName
	}
	return nil
}

// NameFor turns the name that a site suggests into a valid one. From the second attempt on it is numbered.
func NameFor(suggested string, attempt int) string {
	name := strings.TrimRight(dots.ReplaceAllString(notInAName.ReplaceAllString(suggested, "-"), "."), ".-")
	extension := path.Ext(name)
	if len(extension) > maxExtension {
		extension = ""
	}
	stem := strings.TrimLeft(strings.TrimSuffix(name, extension), "._-")
	stem = strings.TrimRight(stem[:min(len(stem), maxName-maxExtension-8)], ".-")
	if stem == "" {
		stem = "download"
	}
	if attempt > 1 {
		stem = fmt.Sprintf("%s-%d", stem, attempt)
	}
	return stem + extension
}

var runnable = map[string][]string{
	"an executable": strings.Fields("exe com scr pif cpl msc gadget app appimage bin elf run out jar war jnlp class wasm lnk scf url desktop application appref-ms xbap"),
	"an installer":  strings.Fields("msi msp mst msu msix msixbundle appx appxbundle cab pkg mpkg deb rpm apk aab ipa snap flatpak flatpakref crx xpi vsix whl gem inf reg mobileconfig"),
	"a script":      strings.Fields("sh bash zsh ksh csh fish command tool bat cmd ps1 psm1 psd1 vb vbs vbe js mjs cjs jse ws wsf wsh hta chm py pyc pyw pyz pl rb php lua tcl ahk scpt applescript workflow"),
	"a library":     strings.Fields("dll so dylib ocx sys drv ko kext bundle xll node lib a o"),
	"a disk image":  strings.Fields("iso img dmg vhd vhdx vmdk vdi qcow qcow2 ova wim udf toast sparseimage"),
}

var versionedLibrary = regexp.MustCompile(`\.so(\.\d+)+$`)

// Runnable says what kind of program a file's extension makes it, or "" if none.
func Runnable(name string) string {
	// Windows drops dots and spaces from the end of a name.
	name = versionedLibrary.ReplaceAllString(strings.ToLower(strings.TrimRight(name, ". ")), ".so")
	for kind, extensions := range runnable {
		if slices.Contains(extensions, strings.TrimPrefix(path.Ext(name), ".")) {
			return kind
		}
	}
	return ""
}

// Anything else, HTML and SVG included, is only bytes: a client must not render what a site sent.
var mediaTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp", ".pdf": "application/pdf", ".webm": "video/webm",
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".json": "application/json", ".zip": "application/zip",
}

// MediaType goes by the extension, and is the same on every machine.
func MediaType(name string) string {
	return cmp.Or(mediaTypes[strings.ToLower(path.Ext(name))], "application/octet-stream")
}
