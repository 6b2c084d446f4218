package page

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"toolgate/internal/tools/remote"
)

const (
	// maxTags is where a page is cut. It holds the longest encyclopedia articles.
	maxTags = 100_000
	// maxAttribute leaves out inline images and keeps any real link.
	maxAttribute = 2048
	// maxSpan is HTML's limit on colspan.
	maxSpan = 1000
	// inertPrefix hides a formatting element from the parser. HTML reopens every
	// unclosed one in each later block, by which 4 MB can become 500 million nodes.
	inertPrefix = "inert-"
)

var (
	formatting = []atom.Atom{atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}
	// unread are the elements that hold one run of raw text that a reader does not see.
	unread = []atom.Atom{atom.Script, atom.Style, atom.Iframe, atom.Noembed, atom.Noframes}
	// raw are the other elements that hold one run of raw text.
	raw = []atom.Atom{atom.Title, atom.Textarea, atom.Xmp, atom.Plaintext}
	// attributes are those that finding the article or writing Markdown depends on.
	attributes = []string{
		"alt", "aria-hidden", "aria-modal", "class", "colspan", "content", "hidden", "href", "id", "itemprop",
		"name", "property", "rel", "role", "rowspan", "src", "start", "style", "summary",
	}
)

// parse returns the tree of a page, which has at most a few nodes for each of
// maxTags tags. Whole is false if the page was cut there.
func parse(page string) (root *html.Node, whole bool, err error) {
	markup, whole := simplify(page)
	root, err = html.ParseWithOptions(markup, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, false, remote.Fail(remote.Unreadable, "the page is nested too deeply")
	}
	removeHidden(root)
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			setApart(node)
			restore(node)
		}
	}
	return root, whole, nil
}

// setApart marks off text that only its layout keeps from its neighbours', so that 10³ is not read as 103.
func setApart(element *html.Node) {
	if element.FirstChild == nil {
		return
	}
	text := func(data string) *html.Node { return &html.Node{Type: html.TextNode, Data: data} }
	var before, after string
	switch element.Data {
	case "sup":
		before, after = "^(", ")"
	case "sub":
		before, after = "_(", ")"
	case "mfrac", "msqrt", "mroot", "msup", "msub", "msubsup", "mover", "munder", "munderover":
		before, after = element.Data[1:]+"(", ")"
		for operand, first := element.FirstChild, true; operand != nil; operand = operand.NextSibling {
			if operand.Type == html.ElementNode {
				if !first {
					element.InsertBefore(text(", "), operand)
				}
				first = false
			}
		}
	case "button", "option", "center", "legend", "summary", "caption", "text", "desc", "mtd", "annotation":
		before, after = " ", " "
	default:
		return
	}
	element.InsertBefore(text(before), element.FirstChild)
	element.AppendChild(text(after))
}

// baseOf returns what the links of a page at address are relative to.
func baseOf(root *html.Node, address *url.URL) *url.URL {
	for node := range root.Descendants() {
		if node.DataAtom == atom.Base && dom.HasAttribute(node, "href") {
			base, _ := address.Parse(dom.GetAttribute(node, "href"))
			return cmp.Or(base, address)
		}
	}
	return address
}

// restore gives an element the name that it is to be read by.
func restore(element *html.Node) {
	name, inert := strings.CutPrefix(element.Data, inertPrefix)
	switch {
	case element.Namespace != "": // in SVG and MathML any name may stand anywhere
		element.Data, element.DataAtom = "span", atom.Span
	case element.DataAtom == atom.Template: // never shown
		element.FirstChild, element.LastChild = nil, nil
	case inert && slices.Contains(formatting, atom.Lookup([]byte(name))):
		element.Data, element.DataAtom = name, atom.Lookup([]byte(name))
	}
}

// simplify writes a page anew, with only what is read. As all text is escaped,
// the parser can find no tag that was not counted here.
func simplify(page string) (markup *bytes.Buffer, whole bool) {
	markup = new(bytes.Buffer)
	tokens := html.NewTokenizer(strings.NewReader(page))
	skipText := false
	for tags := 0; tags < maxTags; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return markup, true
		case html.TextToken:
			if !skipText {
				markup.Write(bytes.ReplaceAll(tokens.Raw(), []byte("<"), []byte("&lt;")))
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			tag := tokens.Token()
			// An icon's <title/> is empty, but the tokenizer would give it the rest of the page.
			hidden := slices.Contains(unread, tag.DataAtom) || kind == html.SelfClosingTagToken && slices.Contains(raw, tag.DataAtom)
			if hidden && kind == html.SelfClosingTagToken || tag.DataAtom == atom.Noscript {
				tokens.NextIsNotRawText()
			}
			skipText = hidden && kind == html.StartTagToken
			if !hidden {
				markup.WriteString(simplifyTag(tag).String())
				tags++
			}
		}
	}
	return markup, false
}

func simplifyTag(tag html.Token) html.Token {
	if slices.Contains(formatting, tag.DataAtom) {
		tag.Data = inertPrefix + tag.Data
	}
	tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool {
		return !slices.Contains(attributes, a.Key) || len(a.Val) > maxAttribute || strings.HasPrefix(a.Val, "data:")
	})
	tag.Attr = tag.Attr[:min(len(tag.Attr), len(attributes))]
	return tag
}

// weight estimates the work of making Markdown from a tree. The libraries go
// over a node or a line again for each of its ancestors, fill in a table's whole
// grid, and put the page's own URL, of baseLength bytes, before each link.
func weight(node *html.Node, depth, baseLength int) int {
	const perNode = 64 // in bytes of text
	size := len(node.Data) + perNode*(1+strings.Count(node.Data, "\n"))
	for _, attribute := range node.Attr {
		size += len(attribute.Val)
		if attribute.Key == "href" || attribute.Key == "src" {
			size += baseLength
		}
	}
	if isCell(node) { // each place that it spans becomes a node
		size += perNode * (min(spanOf(node, "colspan"), maxSpan)*min(spanOf(node, "rowspan"), maxSpan) - 1)
	}
	total := size * depth * (1 + depth/32)
	if node.DataAtom == atom.Table {
		total += perNode * gridSize(node)
	}
	for child := range node.ChildNodes() {
		total += weight(child, depth+1, baseLength)
	}
	return total
}
