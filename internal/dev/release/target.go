package main

import (
	"fmt"
	"runtime"
	"strings"
)

// A target is a system to build for. Debian has the same names for these architectures.
type target struct{ os, arch string }

func parseTargets(list string) (targets []target, _ error) {
	for name := range strings.SplitSeq(list, ",") {
		t := target{runtime.GOOS, runtime.GOARCH}
		if name = strings.TrimSpace(name); name != "host" {
			t.os, t.arch, _ = strings.Cut(name, "/")
		}
		if t.os != "linux" && t.os != "darwin" || t.arch != "amd64" && t.arch != "arm64" {
			return nil, fmt.Errorf("the target %q is not linux or darwin on amd64 or arm64, as in linux/arm64", name)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (t target) env() []string { return []string{"CGO_ENABLED=0", "GOOS=" + t.os, "GOARCH=" + t.arch} }
