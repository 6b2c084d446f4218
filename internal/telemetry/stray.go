package telemetry

import (
	"bytes"
	"io"
	"log"
)

// dropStrayBytes keeps a site's or a provider's bytes out of the log. net/http gives
// the standard logger whatever a server sends before it is asked, and has no setting for that.
func dropStrayBytes() {
	if _, done := log.Writer().(strayFilter); !done {
		log.SetOutput(strayFilter{log.Writer()})
	}
}

type strayFilter struct{ out io.Writer }

func (f strayFilter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response received")) {
		return len(line), nil
	}
	return f.out.Write(line)
}
