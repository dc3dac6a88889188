package launch

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// downloadedShells lists the headless shells that Playwright and Puppeteer have installed for this user, each tool's newest first.
func downloadedShells() []string {
	cache, _ := os.UserCacheDir() // without one, the folder is not absolute
	home, _ := os.UserHomeDir()
	return slices.Concat(
		shellsIn(cmp.Or(os.Getenv("PLAYWRIGHT_BROWSERS_PATH"), filepath.Join(cache, "ms-playwright")), "chromium_headless_shell-*"),
		shellsIn(cmp.Or(os.Getenv("PUPPETEER_CACHE_DIR"), filepath.Join(home, ".cache", "puppeteer")), "chrome-headless-shell/*"),
	)
}

var (
	shellName = regexp.MustCompile(`/(chrome-headless-shell|headless_shell)(\.exe)?$`)
	number    = regexp.MustCompile(`\d+`)
)

// shellsIn looks in the folders that match a pattern, one for each version. It runs nothing from the working directory.
func shellsIn(root, versions string) (paths []string) {
	if !filepath.IsAbs(root) {
		return nil
	}
	files, _ := fs.Glob(os.DirFS(root), versions+"/*/*") // the pattern is valid
	slices.SortFunc(files, func(a, b string) int { return slices.Compare(numbersIn(b), numbersIn(a)) })
	for _, file := range files {
		if shellName.MatchString(file) {
			paths = append(paths, filepath.Join(root, file))
		}
	}
	return paths
}

func numbersIn(text string) (numbers []int) {
	for _, digits := range number.FindAllString(text, -1) {
		n, _ := strconv.Atoi(digits) // too many digits give the largest number
		numbers = append(numbers, n)
	}
	return numbers
}
