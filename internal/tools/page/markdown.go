package page

import (
	"context"
	"net/url"
	"unicode"
	"unicode/utf8"

	"codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

const (
	// maxWeight is the heaviest tree that becomes Markdown. A heavier one gives its plain text.
	maxWeight = 128 << 20
	// minArticle is the length of text below which readability itself doubts its find.
	minArticle = 500
	// maxSurroundings is how much other text may come before the end of what is read of an article.
	maxSurroundings = 512 << 10
)

func fromHTML(ctx context.Context, source string, address *url.URL, enough int) (Page, error) {
	root, whole, err := parse(source)
	if err != nil {
		return Page{}, err
	}
	address = baseOf(root, address)
	whole = !keepText(root, enough+maxSurroundings) && whole
	if weight(root, 1, len(address.String())) > maxWeight {
		return Page{Text: render.InnerText(root), Partial: !whole}, nil
	}

	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of a block of code
	article, err := parser.ParseDocument(root, address)
	if err == nil && article.Node != nil && len(render.InnerText(article.Node)) >= minArticle {
		root = article.Node
	}
	cut := keepText(root, enough)
	plainTables(root, false)
	markdown, err := newConverter().ConvertNode(root, converter.WithContext(ctx), converter.WithDomain(address.String()))
	if err == nil {
		err = ctx.Err()
	}
	return Page{Title: article.Title(), Text: string(markdown), Partial: cut || !whole}, err
}

// keepText removes what follows the first enough bytes of text, which nobody
// will read, and reports whether there was any.
func keepText(root *html.Node, enough int) (cut bool) {
	for node := range root.Descendants() {
		if node.Type != html.TextNode {
			continue
		}
		for i, c := range node.Data {
			if enough < 0 {
				node.Data = node.Data[:i]
				removeAfter(node, root)
				return true
			}
			if !unicode.IsSpace(c) { // white space may yet collapse
				enough -= utf8.RuneLen(c)
			}
		}
	}
	return false
}

func removeAfter(node, root *html.Node) {
	for ; node != root; node = node.Parent {
		for node.NextSibling != nil {
			node.Parent.RemoveChild(node.NextSibling)
		}
	}
}

func newConverter() *converter.Converter {
	// A model needs no backslashes, and placing them takes quadratic time.
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithHeaderPromotion(true),
		),
	))
	c.Register.TagType("noscript", converter.TagTypeBlock, converter.PriorityEarly) // some forums have nothing else
	c.Register.TagType("td", converter.TagTypeBlock, converter.PriorityEarly)       // for a table that Markdown cannot hold
	c.Register.Renderer(skipWhenDone, converter.PriorityEarly)
	return c
}

func skipWhenDone(ctx converter.Context, _ converter.Writer, _ *html.Node) converter.RenderStatus {
	if ctx.Err() != nil {
		return converter.RenderSuccess
	}
	return converter.RenderTryNext
}
