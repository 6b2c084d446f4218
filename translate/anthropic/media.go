package anthropic

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolgate/translate"
	"toolgate/translate/span"
)

const pdfType = "application/pdf"

// media writes the fields of an image or document block.
func (e *encoder) media(m *translate.Message, item *translate.Item) {
	media := item.Media
	if media.Detail != "" {
		e.notes.Ignore("messages[].content[].image_url.detail")
	}
	switch {
	case media.FileID != "":
		e.refuseContent(m, "cannot read a file that was uploaded to OpenAI: send its data")
	case isImage(item):
		e.image(m, media)
	case media.Type == pdfType, media.Type == "" && media.URL != "":
		e.w.Text("type", "document").OptText("title", media.Filename)
		e.source(media, pdfType)
	case isText(media.Type) && media.URL == "":
		e.textDocument(m, media)
	default:
		e.refuseContent(m, fmt.Sprintf("takes PDF files, and text files as data, but not this file of type %.64q", media.Type))
	}
}

// isImage tells an image from a document. Callers send each in the other's kind of part.
func isImage(item *translate.Item) bool {
	return strings.HasPrefix(item.Media.Type, "image/") || item.Kind == translate.Image && item.Media.Type != pdfType
}

func isText(mediaType string) bool {
	switch mediaType {
	case "application/json", "application/xml", "application/yaml", "application/x-yaml", "application/javascript":
		return true
	default:
		return strings.HasPrefix(mediaType, "text/")
	}
}

func (e *encoder) image(m *translate.Message, media *translate.Media) {
	mediaType := media.Type
	switch mediaType {
	case "image/jpeg", "image/png", "image/gif", "image/webp":
	case "image/jpg":
		mediaType = "image/jpeg"
	default:
		if media.URL == "" { // a URL's type is only a guess
			e.refuseContent(m, fmt.Sprintf("takes JPEG, PNG, GIF and WebP images, not %.64q", mediaType))
		}
	}
	e.w.Text("type", "image")
	e.source(media, mediaType)
}

func (e *encoder) source(media *translate.Media, mediaType string) {
	e.w.Object("source")
	if media.URL != "" {
		e.w.Text("type", "url").Text("url", media.URL)
	} else {
		e.w.Text("type", "base64").String("media_type", mediaType).Text("data", media.Data)
	}
	e.w.End()
}

// textDocument decodes a text file, which Anthropic takes only as text.
func (e *encoder) textDocument(m *translate.Message, media *translate.Media) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(media.Data.Unquote(), "=\r\n"))
	if err != nil {
		if e.err == nil {
			e.err = translate.Invalid(contentPath(m), "has a file whose data is not base64")
		}
		return
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		e.refuseContent(m, "takes text files only in UTF-8, or in UTF-16 with a byte order mark")
		return
	}
	text := span.Quote(span.View(data))
	if text.Blank() {
		text = placeholder
	}
	e.w.Text("type", "document").OptText("title", media.Filename).
		Object("source").Text("type", "text").Text("media_type", "text/plain").Text("data", text).End()
}

func (e *encoder) refuseContent(m *translate.Message, problem string) {
	e.refuse(contentPath(m), "", problem)
}

func contentPath(m *translate.Message) string { return fmt.Sprintf("messages[%d].content", m.Position) }
