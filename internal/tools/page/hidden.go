package page

import (
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// removeHidden takes out what a visitor does not see. Readability does so for articles alone.
// A page that would show no text is only hidden until a script has run, and stays whole.
func removeHidden(root *html.Node) {
	var s sight
	if s.look(root); !s.showsText {
		return
	}
	for _, element := range s.hidden {
		if isCell(element) && !takesNoRoom(element) { // the cells after it keep their columns
			element.FirstChild, element.LastChild = nil, nil
		} else {
			element.Parent.RemoveChild(element)
		}
	}
}

type sight struct {
	hidden    []*html.Node
	showsText bool
}

func (s *sight) look(parent *html.Node) {
	for node := range parent.ChildNodes() {
		switch {
		case node.Type == html.TextNode:
			s.showsText = s.showsText || strings.TrimSpace(node.Data) != ""
		case node.DataAtom == atom.Head, node.DataAtom == atom.Template:
		case node.DataAtom == atom.Noscript: // its text may only ask for scripts
			before := s.showsText
			s.look(node)
			s.showsText = before
		case !awaitsScript(node) && (takesNoRoom(node) || isUnseen(node)):
			s.hidden = append(s.hidden, node)
		default:
			s.look(node)
		}
	}
}

func awaitsScript(element *html.Node) bool {
	streamedByReact := element.DataAtom == atom.Div && strings.HasPrefix(dom.ID(element), "S:")
	return streamedByReact || element.DataAtom == atom.Html || element.DataAtom == atom.Body
}

func takesNoRoom(element *html.Node) bool {
	collapsed := dom.GetAttribute(element, "hidden") == "until-found"
	return dom.HasAttribute(element, "hidden") && !collapsed || hasStyle(element, "display:none")
}

func isUnseen(element *html.Node) bool {
	isFormula := strings.Contains(dom.ClassName(element), "fallback-image") // as MediaWiki shows one
	return hasStyle(element, "visibility:hidden") ||
		dom.GetAttribute(element, "aria-hidden") == "true" && !isFormula ||
		dom.GetAttribute(element, "aria-modal") == "true" && dom.GetAttribute(element, "role") == "dialog"
}

func hasStyle(element *html.Node, declaration string) bool {
	style := strings.Join(strings.Fields(strings.ToLower(dom.GetAttribute(element, "style"))), "")
	return strings.Contains(";"+style, ";"+declaration)
}
