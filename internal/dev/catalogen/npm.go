package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// unpack downloads the newest version of an npm package into a folder under
// parent, without its dependencies or install scripts.
func unpack(parent, name string) (dir, credit string, err error) {
	dir = filepath.Join(parent, filepath.Base(name))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", "", err
	}
	// Without @latest, npm picks the newest version that suits the installed node.
	archive, err := output(dir, "npm", "pack", "--silent", "--ignore-scripts", name+"@latest")
	if err != nil {
		return "", "", err
	}
	if _, err := output(dir, "tar", "-xzf", strings.TrimSpace(string(archive)), "--strip-components=1"); err != nil {
		return "", "", err
	}
	var manifest struct{ Version, License string }
	if err := readJSON(filepath.Join(dir, "package.json"), &manifest); err != nil {
		return "", "", err
	}
	if manifest.License != "MIT" {
		return "", "", fmt.Errorf("%s is now under the licence %q; catalog/NOTICE says MIT", name, manifest.License)
	}
	return dir, fmt.Sprintf("%s %s (MIT)", name, manifest.Version), nil
}

func output(dir, program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	return out, nil
}
