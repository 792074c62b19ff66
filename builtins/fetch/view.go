package fetch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/pdf"
	"github.com/mcpbridge/mcpbridge/internal/web/section"
)

// maxFound is the most that find returns, in bytes: enough to answer a question, and well short of a page.
const maxFound = 8000

// view returns the header and the part of the document that was asked for.
func (d *document) view(r *request, budget int) string {
	var header strings.Builder
	line := func(name, value string) {
		if value != "" {
			header.WriteString(name + ": " + value + "\n")
		}
	}
	address := *d.from.url
	address.Fragment, address.RawFragment = r.fragment, ""
	line("URL", address.String())
	line("Content-Type", bridge.Abbreviate(d.from.mediaType, 100))
	line("Title", d.title)
	for _, note := range d.notes {
		line("Note", note)
	}
	text := d.Text
	switch {
	case d.images != nil:
	case strings.TrimSpace(text) == "":
		if len(d.notes) == 0 {
			line("Note", "there is no text here")
		}
	case r.find != "":
		headings := d.headings()
		found := section.Find(text, headings, r.find, max(min(budget-header.Len()-400, maxFound), 300))
		line("Note", found.Summary())
		if text = found.Text; text == "" {
			line(outlineLabel, section.Outline(headings, budget/16))
		}
	default:
		start := 0
		if r.fragment != "" {
			var note string
			start, note = d.locate(r.fragment)
			line("Note", note)
		}
		if text = text[start:]; len(text) > budget && d.isMarkdown {
			line(outlineLabel, section.Outline(section.Headings(text), budget/16))
		}
	}
	return header.String() + "\n" + text
}

const outlineLabel = "Outline (add #heading to the URL to start there)"

func (d *document) headings() (headings []section.Heading) {
	switch {
	case d.isMarkdown:
		return section.Headings(d.Text)
	case d.from.kind == pdfKind:
		for number, offset := 1, 0; ; number++ {
			mark := pdf.PageMark(number)
			distance := strings.Index(d.Text[offset:], mark)
			if distance < 0 {
				break
			}
			offset += distance
			headings = append(headings, section.Heading{Level: 1, Title: "Page " + strconv.Itoa(number), Start: offset, End: offset + len(mark)})
		}
	}
	return headings
}

// locate returns where a fragment starts, and what the reader should know about it.
func (d *document) locate(fragment string) (start int, note string) {
	shown := bridge.Abbreviate(fragment, 100)
	start, found := d.offsetOf(fragment)
	switch {
	case !found:
		return 0, fmt.Sprintf("#%s was not found, so this starts at the top", shown)
	case start > 0:
		note = fmt.Sprintf("this starts at #%s; leave that off the URL for the %d bytes before it", shown, start)
	}
	return start, note
}

func (d *document) offsetOf(fragment string) (offset int, found bool) {
	for _, anchor := range d.Anchors {
		if strings.TrimPrefix(anchor.ID, "user-content-") == fragment || anchor.ID == fragment {
			return anchor.Offset, true
		}
	}
	if heading, found := section.Named(d.headings(), fragment); found { // a PDF's #page=3 too
		return heading.Start, true
	}
	var wanted int
	if _, err := fmt.Sscanf(fragment, "L%d", &wanted); err == nil && d.from.kind == textKind { // as code hosts link to a line
		for line := range strings.Lines(d.Text) {
			if wanted--; wanted <= 0 {
				return offset, true
			}
			offset += len(line)
		}
	}
	return 0, false
}
