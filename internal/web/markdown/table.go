package markdown

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// maxSpanned is the number of columns within which colspan and rowspan are honoured.
const maxSpanned = 64

// row holds a cell for each column, and nil where one from the left or above covers it.
type row struct {
	node  *html.Node
	cells []*html.Node
}

func (w *writer) table(n *html.Node) {
	rows, width := grid(n)
	w.lineBreak(2)
	switch {
	case isNumberedListing(rows):
		code := rows[0].cells[1]
		w.fence(w.source(n), language(cmp.Or(dom.Find(code, func(n *html.Node) bool { return n.DataAtom == atom.Pre }), code)))
	case w.oneLine || width < 2 && !hasHeader(rows) || isLayout(n, rows):
		w.layout(n, rows)
	default:
		w.caption(n)
		for i, r := range rows {
			if len(w.out) > MaxSize {
				break
			}
			w.noteAnchor(r.node)
			if i == 0 {
				w.row(append(r.cells, make([]*html.Node, width-len(r.cells))...))
				w.line(strings.Repeat("| --- ", width) + "|")
			} else {
				w.row(append(r.cells, make([]*html.Node, max(0, min(width, maxSpanned)-len(r.cells)))...))
			}
		}
	}
	w.lineBreak(2)
}

func (w *writer) caption(table *html.Node) {
	for child := range table.ChildNodes() {
		if child.DataAtom == atom.Caption {
			w.node(child)
		}
	}
}

func (w *writer) layout(table *html.Node, rows []row) {
	w.caption(table)
	for _, r := range rows {
		w.noteAnchor(r.node)
		for _, cell := range r.cells {
			if cell != nil && !isGutter(cell) {
				w.noteAnchor(cell)
				w.children(cell)
				w.space = true
			}
		}
		w.lineBreak(2)
	}
}

func (w *writer) row(cells []*html.Node) {
	w.bareLine()
	around := w.spans
	w.spans, w.oneLine, w.inCell = nil, true, true
	for _, cell := range cells {
		w.out, w.fresh = append(w.out, "| "...), true
		if cell != nil {
			w.noteAnchor(cell)
			w.children(cell)
		}
		if !w.fresh {
			w.out = append(w.out, ' ')
		}
	}
	w.out = append(w.out, '|')
	w.spans, w.oneLine, w.inCell, w.fresh, w.breaks = around, false, false, false, 0
}

// grid places a table's cells in their columns.
func grid(table *html.Node) (rows []row, width int) {
	for group := range table.ChildNodes() {
		var coveredUntil [maxSpanned]int // by column, the first row that no cell from above reaches
		for tr := range group.ChildNodes() {
			if tr.DataAtom != atom.Tr {
				continue
			}
			var cells []*html.Node
			for cell := range tr.ChildNodes() {
				if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
					continue
				}
				for len(cells) < maxSpanned && coveredUntil[len(cells)] > len(rows) {
					cells = append(cells, nil)
				}
				first := len(cells)
				cells = append(cells, cell)
				width = max(width, len(cells))
				for column := first; column < min(first+extent(cell, "colspan"), maxSpanned); column++ {
					coveredUntil[column] = len(rows) + extent(cell, "rowspan")
				}
			}
			if len(cells) > 0 {
				rows = append(rows, row{tr, cells})
			}
		}
	}
	return rows, width
}

func extent(cell *html.Node, attribute string) int {
	value := dom.Attr(cell, attribute)
	if value == "" {
		return 1
	}
	number, _ := strconv.Atoi(value)
	return min(max(number, 1), 1<<16)
}

func hasHeader(rows []row) bool {
	return len(rows) > 1 && slices.ContainsFunc(rows[0].cells, func(cell *html.Node) bool { return cell != nil && cell.DataAtom == atom.Th })
}

// isNumberedListing recognises code with a row for each line, its number in the first cell.
func isNumberedListing(rows []row) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(r row) bool {
		return len(r.cells) != 2 || r.cells[0] == nil || !isGutter(r.cells[0])
	})
}

// isFilled reports whether most rows relate one cell's text to another's.
func isFilled(rows []row) bool {
	filled := 0
	for _, r := range rows {
		texts := 0
		for _, cell := range r.cells {
			if cell == nil || texts < 2 && dom.Text(cell, 4) != "" {
				texts++
			}
		}
		if texts >= 2 {
			filled++
		}
	}
	return len(rows) >= 2 && filled*2 > len(rows)
}

// isLayout reports whether a table arranges a page, or holds blocks that no Markdown cell could.
func isLayout(table *html.Node, rows []row) bool {
	if role := dom.Attr(table, "role"); role == "presentation" || role == "none" {
		return true
	}
	headed := hasHeader(rows)
	if !headed && !isFilled(rows) {
		return true
	}
	return dom.Find(table, func(n *html.Node) bool {
		switch n.DataAtom {
		case atom.Pre:
			return !headed || len(dom.Text(n, 200)) > 120
		case atom.Table, atom.H1, atom.H2, atom.Blockquote, atom.Hr, atom.Form:
			return !headed
		case atom.Td:
			return !headed && len(rows) < 3 && len(dom.Text(n, 500)) > 400
		}
		return false
	}) != nil
}
