package tools

import (
	"errors"

	"toolgate/internal/tools/comfy"
	"toolgate/internal/tools/page"
	"toolgate/internal/tools/search"
	"toolgate/translate"
	"toolgate/translate/span"
)

// A Box holds the tools of one configuration. All calls share it.
type Box struct {
	Settings

	engine           *search.Engine
	reader           *page.Reader
	painter          *comfy.Client
	generation, edit comfy.Workflow
}

// New returns the tools that settings describe. It contacts nobody.
func New(settings Settings) (*Box, error) {
	var faults []error
	for _, fault := range settings.Validate() {
		faults = append(faults, fault)
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}

	find, read, images := &settings.WebSearch, &settings.WebRead, &settings.ImageBackend
	engine, searchErr := search.New(search.Config{Backend: find.Backend, BaseURL: find.BaseURL, APIKey: find.APIKey, SafeSearch: find.SafeSearch})
	reader := page.NewReader(page.Limits{
		MaxDownload: read.MaxDownload, MaxConcurrent: read.MaxConcurrent, Timeout: read.Timeout, AllowPrivate: read.AllowPrivateTargets,
	})
	painter, painterErr := comfy.New(images.BaseURL, images.Checkpoint)
	generation, generationErr := comfy.LoadGeneration(images.GenerationWorkflow)
	edit, editErr := comfy.LoadEdit(images.EditWorkflow)
	if err := errors.Join(searchErr, painterErr, generationErr, editErr); err != nil {
		return nil, err
	}
	return &Box{Settings: settings, engine: engine, reader: reader, painter: painter, generation: generation, edit: edit}, nil
}

// maxNote bounds the text of a result that is ours: an error, the time, or
// what stands around results and pages.
const maxNote = 320

// MostTokens returns the most that one result of tool can add to the model's
// input. It counts a byte as a token, so it is never too low.
func (s *Settings) MostTokens(tool *translate.Builtin) int {
	switch tool.Kind {
	case translate.WebSearch:
		return maxNote + s.WebSearch.MaxResults*(maxHeading+maxSnippet)
	case translate.WebFetch:
		return maxNote + maxHeading + s.contentLimit(tool)
	default:
		return maxNote
	}
}

// contentLimit is the most bytes of a page that tool returns.
func (s *Settings) contentLimit(tool *translate.Builtin) int {
	if tool.MaxContentTokens > 0 {
		return min(s.WebRead.MaxBytes, tool.MaxContentTokens)
	}
	return s.WebRead.MaxBytes
}

// Function returns what the model is shown of a tool, under the given name. It
// is nil for a kind that the proxy cannot run.
func Function(kind translate.ToolKind, name string) *translate.Function {
	var description span.Text
	var parameters span.Raw
	switch kind {
	case translate.WebSearch:
		description = "Search the web. Gives numbered results. Cite a result that you use by its number in square brackets, like [1], right after the claim."
		parameters = `{"type":"object","properties":{"query":{"type":"string","description":"What to search for, in a few words."}},"required":["query"]}`
	case translate.WebFetch:
		description = "Read a web page, text or PDF. Only a URL that the user gave or that a search returned can be read, exactly as it was given; a link found in a page cannot. Cite the page by its number in square brackets, like [1]."
		parameters = `{"type":"object","properties":{"url":{"type":"string","description":"The URL, or the number of a result from this or an earlier turn."}},"required":["url"]}`
	case translate.GetTime:
		description = "Get the current date and time."
		parameters = `{"type":"object","properties":{"timezone":{"type":"string","description":"An IANA time zone, such as Europe/Paris. UTC if left out."}}}`
	case translate.ImageGeneration:
		description = "Make an image from a description. The user is shown it at once."
		parameters = `{"type":"object","properties":{"prompt":{"type":"string","description":"What the image shows."},"size":{"type":"string","description":"WIDTHxHEIGHT in pixels. 1024x1024 if left out."}},"required":["prompt"]}`
	case translate.ImageEdit:
		description = "Change an image that the user attached or that was just made. The user is shown the result at once."
		parameters = `{"type":"object","properties":{"prompt":{"type":"string","description":"What the changed image shows."},"image":{"type":"integer","description":"Which image, counting from 1. The latest if left out."}},"required":["prompt"]}`
	default:
		return nil
	}
	return &translate.Function{Name: name, Description: description, Parameters: &translate.Schema{JSON: parameters}}
}
