package page

import (
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// removeHidden takes out what a visitor does not see. Readability does so for articles alone.
func removeHidden(parent *html.Node) {
	for _, element := range dom.Children(parent) {
		switch {
		case element.DataAtom == atom.Html, element.DataAtom == atom.Body: // hidden only until a script has run
			removeHidden(element)
		case takesNoRoom(element), isUnseen(element) && !isCell(element):
			parent.RemoveChild(element)
		case isUnseen(element): // the cells after it keep their columns
			element.FirstChild, element.LastChild = nil, nil
		default:
			removeHidden(element)
		}
	}
}

func takesNoRoom(element *html.Node) bool {
	collapsed := dom.GetAttribute(element, "hidden") == "until-found"
	return element.DataAtom == atom.Template || dom.HasAttribute(element, "hidden") && !collapsed || hasStyle(element, "display:none")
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
