package section

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// passage is a section, or a part of a long one, that can be read alone.
type passage struct {
	path       []string // the titles above it, outermost first
	start, end int
	before     string // the term, table header or opening fence that it was cut from
	after      string // the closing fence
	score      float64
}

// split cuts a text at its headings, and long sections further into passages of about size bytes.
func split(text string, headings []Heading, size int) (passages []passage) {
	var above []Heading
	var path []string
	start := 0
	for i := 0; i <= len(headings); i++ {
		end := len(text)
		if i < len(headings) {
			end = headings[i].Start
		}
		if i > 0 || strings.TrimSpace(text[:end]) != "" {
			passages = cut(passages, text, passage{path: path, start: start, end: end}, size)
		}
		if i == len(headings) {
			break
		}
		for len(above) > 0 && above[len(above)-1].Level >= headings[i].Level {
			above = above[:len(above)-1]
		}
		path = append(path[:len(above):len(above)], headings[i].Title)
		above, start = append(above, headings[i]), headings[i].End
	}
	return passages
}

// cut appends whole in parts. It prefers to cut before a term, such as a function's
// signature, then between paragraphs, then between lines.
func cut(passages []passage, text string, whole passage, size int) []passage {
	part := whole
	var code fence
	var term string      // the last one, for a part that starts in its definition
	var reopening string // what a part that starts at the next line needs before it
	offset, afterBlank, tableStart := whole.start, false, -1
	finish := func(end int) {
		part.end, part.after = end, code.opening
		passages = append(passages, part)
		if part.start, part.before = end, reopening; term != "" {
			part.before = term + "\n\n…\n\n" + reopening
		}
	}
	for line := range strings.Lines(text[whole.start:whole.end]) {
		length, isBetween := offset-part.start, afterBlank && code.opening == ""
		if isBetween && isTerm(line) {
			term = ""
		}
		if whole.end-whole.start > size && (isBetween && (length > size || length > size/8 && isTerm(line)) ||
			length > 0 && length+len(line) > 2*size && (code.opening == "" || length > 3*size)) {
			finish(offset)
		}
		if isBetween && isTerm(line) && len(line) < size/4 {
			term = strings.TrimSpace(line)
		}
		for end := offset + len(line); end-max(offset, part.start) > 2*size; { // minified JSON, say
			from := max(offset, part.start)
			piece := bridge.FirstPage(text[from:end], size)
			if gap := strings.LastIndexAny(piece, " ,"); gap > size/2 {
				piece = piece[:gap+1]
			}
			finish(from + len(piece))
		}
		wasCode := code.opening != ""
		switch isCode := code.covers(line); {
		case isCode && !wasCode:
			reopening = bridge.FirstPage(line, maxTitle)
		case isCode && code.opening != "":
		case !strings.HasPrefix(line, "|"):
			reopening, tableStart = "", -1
		case tableStart < 0:
			tableStart = offset
		case reopening == "" && offset+len(line)-tableStart < size:
			reopening = text[tableStart : offset+len(line)]
		}
		offset, afterBlank = offset+len(line), strings.TrimSpace(line) == ""
	}
	finish(whole.end)
	return passages
}

func isTerm(line string) bool {
	return strings.HasPrefix(line, "**") && strings.HasSuffix(strings.TrimSpace(line), "**")
}
