package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"toolgate/internal/app"
)

type healthCommand struct {
	URL string `arg:"" optional:"" help:"Either listener, such as http://127.0.0.1:8788. Default: the one in the configuration."`
}

func (c *healthCommand) Run(env *environment) error {
	url := c.URL
	if url == "" {
		url = app.LocalURL(env.source)
	} else if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	// The certificate names the service, not loopback, and a probe sends and learns no secret.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
	}}
	url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), "/readyz") + "/readyz"
	resp, err := client.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // it is not read
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s answered with status %d", url, resp.StatusCode)
	}
	_, err = fmt.Fprintln(env.out, "ready")
	return err
}
