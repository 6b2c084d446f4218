package main

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

var (
	//go:embed deb/control
	control string
	//go:embed deb/toolgate.service
	unit []byte
	//go:embed deb/environment
	environment []byte
	//go:embed deb/postinst
	postinst []byte
	//go:embed deb/prerm
	prerm []byte
)

// debian returns a package as deb(5) describes it: an ar archive of a version and two tarballs.
func (r *release) debian(t target, binary, licence, notices []byte) ([]byte, error) {
	version := strings.ReplaceAll(r.version, "-", "~") // which Debian sorts before the release
	controls, controlsErr := tarball(r.committed, []file{
		{"./control", 0o644, fmt.Appendf(nil, control, version, t.arch, (len(binary)+len(notices))>>10)},
		{"./conffiles", 0o644, []byte("/etc/toolgate/environment\n")},
		{"./postinst", 0o755, postinst},
		{"./prerm", 0o755, prerm},
	})
	data, dataErr := tarball(r.committed, []file{
		{"./etc/toolgate/environment", 0o600, environment},
		{"./usr/bin/toolgate", 0o755, binary},
		{"./usr/lib/systemd/system/toolgate.service", 0o644, unit},
		{"./usr/share/doc/toolgate/copyright", 0o644, licence},
		{"./usr/share/doc/toolgate/NOTICES", 0o644, notices},
	})
	deb := []byte("!<arch>\n")
	for _, member := range []file{{"debian-binary", 0o644, []byte("2.0\n")}, {"control.tar.gz", 0o644, controls}, {"data.tar.gz", 0o644, data}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8o%-10d`\n%s", member.path, r.committed.Unix(), 0, 0, member.mode, len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return deb, errors.Join(controlsErr, dataErr)
}
