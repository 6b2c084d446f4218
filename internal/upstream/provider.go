// Package upstream does the HTTP to providers: addresses, credentials, pooled
// connections, timeouts, cancellation and the framing of event streams.
package upstream

import (
	"time"

	"toolgate/translate"
)

// A Provider is one configured provider. It is comparable, so that a reload can
// keep the connections of one that has not changed.
type Provider struct {
	Name string
	Host translate.Host
	// BaseURL is an absolute http or https URL, with or without the API's version.
	// It may be "" for OpenAI, Anthropic, Gemini and Vertex.
	BaseURL string
	APIKey  string
	// ForwardCallerKey sends the caller's own token in place of APIKey.
	ForwardCallerKey bool
	// Headers are further headers for each request, as lines of "Name: value\n".
	Headers string

	// APIVersion selects Azure's older API, with deployments in the path. Without it the v1 API is used.
	APIVersion string
	// Token is a ready bearer token for Azure (Entra) or Vertex.
	Token string
	// TenantID, ClientID and ClientSecret get Entra tokens for Azure, from
	// AuthorityURL if that is set.
	TenantID, ClientID, ClientSecret, AuthorityURL string
	// Project and Location place a Vertex model. With neither APIKey nor Token,
	// Google's default credentials are used.
	Project, Location string

	Timeouts Timeouts
}

// Timeouts bound the steps of an exchange. The operation's timeout bounds the whole.
type Timeouts struct {
	Connect time.Duration
	// FirstByte is the wait for a stream's headers. An unstreamed answer sends
	// none until it is whole, so only the operation's timeout bounds it.
	FirstByte time.Duration
	// Idle is the longest silence within an answer.
	Idle time.Duration
}

// DefaultTimeouts leave room for a model that thinks in silence.
var DefaultTimeouts = Timeouts{Connect: 5 * time.Second, FirstByte: 2 * time.Minute, Idle: 5 * time.Minute}
