package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pdfium is inside go-pdfium, whose own licence does not cover it.
const pdfium = `PDFium, compiled to WebAssembly, is part of github.com/klippa-app/go-pdfium. It is
Copyright The PDFium Authors, under the Apache License 2.0, whose text is above.
Its source, with the notices of the libraries in it: https://pdfium.googlesource.com/pdfium/
`

// notices returns the licences of all that t's binary holds: the catalog's data, Go, and each module.
func (r *release) notices(t target) ([]byte, error) {
	goroot, err := r.run(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	packages, err := r.run(t.env(), "go", "list", "-deps", "-f",
		"{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}", "./cmd/toolgate")
	if err != nil {
		return nil, err
	}
	// A package that was copied into a module may have a licence of its own beside it.
	folders := map[string][]string{"The model catalog": {filepath.Join(r.root, "catalog")}, "Go": {strings.TrimSpace(goroot)}}
	for line := range strings.Lines(packages) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 3 {
			folders[fields[0]] = append(folders[fields[0]], fields[1:]...)
		}
	}
	text := []byte("toolgate includes the following work of others.\n")
	for _, title := range slices.Sorted(maps.Keys(folders)) {
		licences, err := licencesIn(folders[title])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", title, err)
		}
		text = fmt.Appendf(text, "\n==== %s ====\n%s", title, licences)
	}
	return fmt.Appendf(text, "\n==== PDFium ====\n\n%s", pdfium), nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

func licencesIn(folders []string) (text []byte, _ error) {
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenceName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			licence, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = append(append(text, '\n'), licence...)
		}
	}
	if text == nil {
		return nil, fmt.Errorf("no licence in %s", folders[0])
	}
	return text, nil
}
