package page

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// plainTables rewrites what the Markdown library would put in the wrong row or
// column: it moves the first row with a th to the top, misplaces every span but
// a row's first, in quadratic time, and leaves a bar in a cell's text to end the cell.
func plainTables(node *html.Node, inCell bool) {
	switch node.DataAtom {
	case atom.Thead, atom.Tbody, atom.Tfoot:
		spellOutSpans(node)
	case atom.Th, atom.Td:
		node.Data, node.DataAtom, inCell = "td", atom.Td, true
	case atom.Pre, atom.Code:
		inCell = false
	}
	if inCell && node.Type == html.TextNode {
		node.Data = strings.ReplaceAll(node.Data, "|", `\|`)
	}
	for child := range node.ChildNodes() {
		plainTables(child, inCell)
	}
}

// spellOutSpans puts an empty cell in each place that another reaches into.
func spellOutSpans(section *html.Node) {
	var freeFrom []int // by column, the first row that no cell reaches into
	line := 0
	for row := range section.ChildNodes() {
		if row.DataAtom != atom.Tr {
			continue
		}
		column := 0
		for _, cell := range slices.Collect(row.ChildNodes()) {
			if !isCell(cell) {
				continue
			}
			for ; column < len(freeFrom) && freeFrom[column] > line; column++ {
				row.InsertBefore(emptyCell(), cell)
			}
			across, below := spanOf(cell, "colspan"), line+spanOf(cell, "rowspan")
			freeFrom = append(freeFrom, make([]int, max(0, column+across-len(freeFrom)))...)
			for i := range across {
				if freeFrom[column+i] = max(freeFrom[column+i], below); i > 0 {
					row.InsertBefore(emptyCell(), cell.NextSibling)
				}
			}
			column, cell.Attr = column+across, nil
		}
		line++
	}
}

func isCell(node *html.Node) bool { return node.DataAtom == atom.Td || node.DataAtom == atom.Th }

func emptyCell() *html.Node { return &html.Node{Type: html.ElementNode, Data: "td", DataAtom: atom.Td} }

// gridSize bounds the cells of a table once its spans are spelled out.
func gridSize(table *html.Node) int {
	var rows, columns, tallest, spanned int
	for section := range table.ChildNodes() {
		for row := range section.ChildNodes() {
			width := 0
			for cell := range row.ChildNodes() {
				if cell.Type != html.ElementNode {
					continue
				}
				across, down := spanOf(cell, "colspan"), spanOf(cell, "rowspan")
				if max(across, down) > maxSpan {
					return maxWeight
				}
				width, tallest, spanned = width+across, max(tallest, down), spanned+across*min(down-1, 1)
			}
			rows, columns = rows+1, max(columns, width)
		}
	}
	return min((rows+tallest)*min(columns+spanned, maxWeight), maxWeight)
}

func spanOf(cell *html.Node, key string) int {
	span := 1
	for _, attribute := range cell.Attr {
		if attribute.Key == key {
			n, _ := strconv.Atoi(attribute.Val)
			span = max(span, n)
		}
	}
	return span
}
