package upstream

import (
	"cmp"
	"net/url"
	"strings"

	"toolgate/translate"
)

// A Route says which of a provider's endpoints a request is for.
type Route struct {
	Format translate.Format
	Model  string
	Stream bool
	// Path is an OpenAI endpoint that is not a model call, such as /embeddings. It replaces Format.
	Path string
}

// URL returns the address of route.
func (c *Client) URL(route Route) string { return c.base.Scheme + "://" + c.base.Host + c.path(route) }

// baseURL splits p's address into the base and the API's version, whether or not it was given with one.
func baseURL(p Provider) (base *url.URL, version string, err error) {
	if base, err = url.Parse(cmp.Or(p.BaseURL, defaultAddress(p))); err != nil {
		return nil, "", err
	}
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), ""
	for _, known := range []string{"/v1", "/v1beta", "/v1beta1", "/v1alpha"} {
		if path, found := strings.CutSuffix(base.Path, known); found {
			base.Path, version = path, known
		}
	}
	switch p.Host {
	case translate.HostGemini:
		version = cmp.Or(version, "/v1beta")
	case translate.HostAzure:
		base.Path = strings.TrimSuffix(base.Path, "/openai") + "/openai"
	case translate.HostOpenAI, translate.HostCompatible:
		// A path of the server's own, such as /api/v4, is complete as it stands.
		if base.Path == "" {
			version = cmp.Or(version, "/v1")
		}
	}
	base.Path = base.EscapedPath()
	return base, version, nil
}

func defaultAddress(p Provider) string {
	switch location := p.location(); {
	case p.Host == translate.HostAnthropic:
		return "https://api.anthropic.com"
	case p.Host == translate.HostGemini:
		return "https://generativelanguage.googleapis.com"
	case p.Host != translate.HostVertex:
		return "https://api.openai.com"
	case location == "global":
		return "https://aiplatform.googleapis.com"
	case location == "us" || location == "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	default:
		return "https://" + location + "-aiplatform.googleapis.com"
	}
}

func (p Provider) location() string { return cmp.Or(p.Location, "global") }

func (c *Client) path(route Route) string {
	switch c.Host {
	case translate.HostAnthropic:
		return c.base.Path + "/v1/messages"
	case translate.HostGemini:
		return c.base.Path + c.version + "/models/" + url.PathEscape(route.Model) + geminiMethod(route)
	case translate.HostVertex:
		return c.base.Path + c.vertexPath(route)
	case translate.HostAzure:
		return c.base.Path + c.azurePath(route)
	default:
		return c.base.Path + c.version + openAIPath(route)
	}
}

func openAIPath(route Route) string {
	switch {
	case route.Path != "":
		return route.Path
	case route.Format == translate.Responses:
		return "/responses"
	default:
		return "/chat/completions"
	}
}

func geminiMethod(route Route) string {
	if route.Stream {
		return ":streamGenerateContent?alt=sse"
	}
	return ":generateContent"
}

func (c *Client) azurePath(route Route) string {
	if c.APIVersion == "" {
		return "/v1" + openAIPath(route)
	}
	path := openAIPath(route) + "?api-version=" + url.QueryEscape(c.APIVersion)
	if route.Format == translate.Responses {
		return path
	}
	return "/deployments/" + url.PathEscape(route.Model) + path
}

func (c *Client) vertexPath(route Route) string {
	place := "" // an API key alone names no project
	if c.Project != "" {
		place = "/projects/" + url.PathEscape(c.Project) + "/locations/" + url.PathEscape(c.location())
	}
	model := url.PathEscape(route.Model)
	switch {
	case route.Format == translate.Gemini:
		return cmp.Or(c.version, "/v1beta1") + place + "/publishers/google/models/" + model + geminiMethod(route)
	case route.Stream:
		return "/v1" + place + "/publishers/anthropic/models/" + model + ":streamRawPredict"
	default:
		return "/v1" + place + "/publishers/anthropic/models/" + model + ":rawPredict"
	}
}
