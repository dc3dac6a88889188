package main

import (
	"encoding/json"
	"strings"
)

// npmName is the launcher's. The others add a platform to it.
const npmName = "@dragonhead/dragon-head"

// Node's names for Go's.
var (
	nodeOS  = map[string]string{"linux": "linux", "darwin": "darwin", "windows": "win32"}
	nodeCPU = map[string]string{"amd64": "x64", "arm64": "arm64"}
)

func (t target) npmName() string { return npmName + "-" + nodeOS[t.os] + "-" + nodeCPU[t.arch] }

func (r release) writePlatformPackage(t target, files []file) error {
	return r.writePackage(t.npmName(), files, map[string]any{
		"description":     "The program that " + npmName + " runs on " + t.String(),
		"os":              []string{nodeOS[t.os]},
		"cpu":             []string{nodeCPU[t.arch]},
		"preferUnplugged": true, // Yarn would otherwise leave it in a ZIP file
	})
}

// writeLauncherPackage depends optionally on every platform's package, so npm installs the one that fits and runs no script.
func (r release) writeLauncherPackage(targets []target) error {
	platforms, commands := map[string]string{}, map[string]string{}
	for _, t := range targets {
		platforms[t.npmName()] = r.version
	}
	files := []file{
		{name: "LICENSE", from: "LICENSE"},
		{name: "README.md", from: "packaging/npm/README.md"},
		{name: "launch.js", from: "packaging/npm/launch.js"},
	}
	for _, name := range programs {
		commands[name] = name + ".js"
		files = append(files, file{name: name + ".js", from: "packaging/npm/" + name + ".js", executable: true})
	}
	return r.writePackage(npmName, files, map[string]any{
		"description":          "A browser for AI agents that their owners can trust",
		"bin":                  commands,
		"engines":              map[string]string{"node": ">=18"},
		"optionalDependencies": platforms,
	})
}

// writePackage names and lays out the tarball as npm pack does.
func (r release) writePackage(name string, files []file, manifest map[string]any) error {
	manifest["name"], manifest["version"], manifest["license"] = name, r.version, "Apache-2.0"
	manifest["repository"] = map[string]string{"type": "git", "url": "git+https://" + module + ".git"}
	data, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	tarball := strings.NewReplacer("@", "", "/", "-").Replace(name) + "-" + r.version + ".tgz"
	return writeArchive(tarball, "package/", append(files, file{name: "package.json", data: append(data, '\n')}))
}
