package upstream

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/google"

	"toolgate/translate"
)

// A tokenSource returns a bearer token that is valid now.
type tokenSource func() (*oauth2.Token, error)

// newTokenSource returns the source of p's tokens, or nil if p goes by a key.
func newTokenSource(p Provider) tokenSource {
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: 20 * time.Second})
	switch {
	case p.Token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: p.Token}).Token
	case p.ClientID != "":
		authority := strings.TrimRight(cmp.Or(p.AuthorityURL, "https://login.microsoftonline.com"), "/")
		entra := clientcredentials.Config{
			ClientID:     p.ClientID,
			ClientSecret: p.ClientSecret,
			TokenURL:     authority + "/" + url.PathEscape(p.TenantID) + "/oauth2/v2.0/token",
			Scopes:       []string{"https://ai.azure.com/.default"},
			AuthStyle:    oauth2.AuthStyleInParams,
		}
		return entra.TokenSource(ctx).Token
	case p.Host == translate.HostVertex && p.APIKey == "":
		return googleDefault(ctx)
	default:
		return nil
	}
}

// googleDefault looks for Google's default credentials when first needed, and
// again after a failure: a pod's metadata server may come up after the pod.
func googleDefault(ctx context.Context) tokenSource {
	var mu sync.Mutex
	var source oauth2.TokenSource
	return func() (_ *oauth2.Token, err error) {
		mu.Lock()
		defer mu.Unlock()
		if source == nil {
			if source, err = google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform"); err != nil {
				return nil, err
			}
		}
		return source.Token()
	}
}

func (c *Client) authorize(h *fasthttp.RequestHeader, caller Origin) *translate.Error {
	key := c.APIKey
	if c.UsesCallerKey(caller) {
		key = caller.Token
		setGiven(h, "Openai-Organization", caller.Organization)
		setGiven(h, "Openai-Project", caller.Project)
	} else if c.tokens != nil {
		token, err := c.tokens()
		if err != nil {
			return c.unreachable("was not called, because no access token could be had for it")
		}
		setGiven(h, "Authorization", "Bearer "+token.AccessToken)
		return nil
	}
	switch {
	case key == "":
	case c.Host == translate.HostAnthropic:
		setGiven(h, "X-Api-Key", key)
	case c.Host == translate.HostGemini || c.Host == translate.HostVertex:
		setGiven(h, "X-Goog-Api-Key", key)
	case c.Host == translate.HostAzure:
		setGiven(h, "Api-Key", key)
	default:
		setGiven(h, "Authorization", "Bearer "+key)
	}
	return nil
}

// UsesCallerKey reports whether a request from caller goes out under the caller's own key.
func (c *Client) UsesCallerKey(caller Origin) bool { return c.ForwardCallerKey && caller.Token != "" }
