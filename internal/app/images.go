package app

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"toolgate/catalog"
	"toolgate/internal/run"
	"toolgate/internal/tools"
	"toolgate/translate"
)

// paints reports whether the image backend serves path.
func (l *Live) paints(path string) bool {
	return l.Tools.Offers(translate.ImageGeneration) && (path == "/images/generations" || path == "/images/edits")
}

// unpricedPainter stands in the records for a model that has no image_tools.
var unpricedPainter = &catalog.Model{ID: "image_backend", Provider: "image_backend", Known: true}

// routePainting reads a request of OpenAI's images API for the image backend. The model only sets the price.
func (l *Live) routePainting(c *Call, model string, form *Form) *translate.Error {
	c.First.Model = unpricedPainter
	if named, ok := l.Catalog.Resolve(model); ok && len(named.ImageTools) > 0 {
		c.First.Model = named
	}
	p := &run.Painting{AsURL: form.Value("response_format") == "url"}
	c.Forward.Painting, p.Prompt, p.Size = p, form.Value("prompt"), form.Value("size")
	if p.N, _ = strconv.Atoi(cmp.Or(form.Value("n"), "1")); p.N < 1 || p.N > tools.MaxImages {
		return translate.Invalid("n", fmt.Sprintf("must be a whole number from 1 to %d", tools.MaxImages))
	}
	isEdit := c.Forward.Path == "/images/edits"
	for _, given := range form.fields {
		switch name := strings.TrimSuffix(given.name, "[]"); {
		case name == "model", name == "prompt", name == "n", name == "size", name == "response_format":
		case name == "image" && isEdit && p.Input != nil:
			return notPainted(name, "edits one image at a time")
		case name == "image" && isEdit:
			p.Input = given.data
		case name == "mask":
			return notPainted(name, "takes no mask: it repaints the whole image")
		case name == "stream" && strings.EqualFold(form.Value(name), "true"):
			return notPainted(name, "does not stream")
		case name != "stream":
			p.Ignored = append(p.Ignored, given.name)
		}
	}
	if isEdit && len(p.Input) == 0 {
		return translate.Invalid("image", "must be a file in a multipart form")
	}
	return nil
}

func notPainted(param, why string) *translate.Error {
	err := translate.Errorf(http.StatusBadRequest, translate.NotSupported, "The image backend %s.", why)
	err.Param = strings.Clone(param)
	return err
}
