package main

import (
	"fmt"
	"runtime/debug"

	"toolgate/internal/app"
)

// release is set by the linker in a release build.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

type versionCommand struct{ asJSON }

func (c *versionCommand) Run(env *environment) error {
	if c.JSON {
		return printJSON(env.out, map[string]string{"version": version(), "catalog_date": app.CatalogDate()})
	}
	_, err := fmt.Fprintf(env.out, "toolgate %s, catalog of %s\n", version(), app.CatalogDate())
	return err
}
