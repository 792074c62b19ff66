// Package pdftest makes small PDF files for tests.
package pdftest

import (
	"fmt"
	"strings"
)

// File returns a PDF with a page for each text, which may have several lines. An empty text gives a page with only a drawing.
func File(pages ...string) []byte { return build("", pages) }

// Encrypted returns a PDF that no password opens.
func Encrypted() []byte {
	hash := "<" + strings.Repeat("5a", 32) + ">"
	return build("/Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O "+hash+" /U "+hash+">> /ID [<00> <00>]", []string{"secret"})
}

func build(trailer string, pages []string) []byte {
	objects := []string{"<</Type /Catalog /Pages 2 0 R>>", "", "<</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>"}
	var kids []string
	for _, text := range pages {
		content := "0 0 100 100 re f"
		if text != "" {
			content = "BT /F1 10 Tf 12 TL 40 760 Td (" + strings.ReplaceAll(text, "\n", ") Tj T* (") + ") Tj ET"
		}
		kids = append(kids, fmt.Sprintf("%d 0 R", len(objects)+1))
		objects = append(objects,
			fmt.Sprintf("<</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources <</Font <</F1 3 0 R>>>> /Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type /Pages /Kids [%s] /Count %d>>", strings.Join(kids, " "), len(pages))
	file, table := []byte("%PDF-1.4\n"), fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size %d /Root 1 0 R %s>>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, trailer, len(file))
}
