package tools

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the container has no time zone files

	"toolgate/internal/tools/remote"
)

func tellTime(now time.Time, zone string, result *Result) error {
	location, err := time.LoadLocation(strings.ReplaceAll(strings.TrimSpace(zone), " ", "_"))
	if err != nil || location == time.Local { // where the proxy runs is not the model's business
		return remote.Fail(remote.InvalidInput, "timezone must be an IANA name, such as Europe/Paris or America/New_York")
	}
	now = now.In(location)
	result.Text = fmt.Sprintf("%s (%s, %s)", now.Format(time.RFC3339), now.Weekday(), location)
	return nil
}
