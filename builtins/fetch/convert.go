package fetch

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/pdf"
	"github.com/mcpbridge/mcpbridge/internal/web/markdown"
)

type kind uint8

const (
	binaryKind kind = iota
	textKind
	htmlKind
	pdfKind
	imageKind
)

// sniffSize is how much of a body http.DetectContentType looks at.
const sniffSize = 512

// classify believes the header about text, and the first bytes about everything else.
func classify(contentType string, start []byte) (mediaType string, _ kind) {
	declared, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	declared, _, _ = strings.Cut(strings.TrimSpace(declared), ",")
	sniffed, _, _ := strings.Cut(http.DetectContentType(start), ";")
	isVague := declared == "" || strings.HasSuffix(declared, "/octet-stream")
	switch {
	case sniffed == "application/pdf", declared == "application/pdf" && bytes.Contains(start, []byte("%PDF-")):
		return "application/pdf", pdfKind
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed):
		return sniffed, imageKind
	case declared == "text/html", declared == "application/xhtml+xml":
		return declared, htmlKind
	case sniffed == "text/html" && (isVague || declared == "application/pdf"):
		return sniffed, htmlKind
	case isVague && strings.HasPrefix(sniffed, "text/"):
		return sniffed, textKind
	case isVague:
		return sniffed, binaryKind
	case strings.HasPrefix(sniffed, "text/"), strings.Contains(strings.ToLower(contentType), "utf-16"),
		!bytes.Contains(start, []byte{0}) && (strings.HasPrefix(declared, "text/") || utf8.Valid(start)):
		return declared, textKind
	}
	return declared, binaryKind
}

// document is a download as the model will read it.
type document struct {
	markdown.Document
	from       *download
	title      string
	notes      []string
	isMarkdown bool // the text is Markdown
	images     []bridge.Image
	refresh    *url.URL // where the page sends its reader instead
}

func convert(ctx context.Context, got *download, r *request) (doc *document, err error) {
	doc = &document{from: got}
	switch {
	case got.kind == htmlKind && (!r.raw || r.selector != nil):
		err = doc.readPage(ctx, r)
	case r.selector != nil:
		err = fmt.Errorf("selector needs HTML, and this is %s; leave it out, or use find", got.mediaType)
	case got.kind == imageKind:
		doc.images = []bridge.Image{{MIMEType: got.mediaType, Data: got.body}}
	case got.kind == pdfKind:
		doc.Text, err = pdf.Text(ctx, got.body)
	default:
		doc.Text = string(got.utf8Body())
		doc.isMarkdown = strings.HasSuffix(got.mediaType, "markdown") ||
			slices.ContainsFunc([]string{".md", ".mdx", ".markdown", "/llms.txt", "/llms-full.txt"},
				func(ending string) bool {
					return got.kind == textKind && strings.HasSuffix(strings.ToLower(got.url.Path), ending)
				})
	}
	return doc, err
}
