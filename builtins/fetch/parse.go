package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/metrics"
	"slices"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxTags = 3_000_000
	// maxTree bounds a page's tree, which its tags do not: the parser copies each unclosed <b> into every later paragraph.
	maxTree = 768 << 20
)

var errTreeTooLarge = fmt.Errorf("parsing this page takes over the limit of %d MiB of memory; use raw=true, with find", maxTree>>20)

// parseHTML parses as a browser does with scripting off, so that <noscript> holds elements.
func parseHTML(ctx context.Context, source []byte, isXHTML bool) (*html.Node, error) {
	if len(source) > maxTags && bytes.Count(source, []byte("<")) > maxTags {
		return nil, fmt.Errorf("this page is over the limit of %d tags; use raw=true, with find", maxTags)
	}
	// Some malformed markup takes the parser quadratic time. This is far more than sound markup needs.
	limit := 5*time.Second + time.Duration(len(source)>>20)*time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ceiling := heapSize() + maxTree
	parse := func(source io.Reader) (*html.Node, error) {
		return html.ParseWithOptions(interruptible{ctx, ceiling, source}, html.ParseOptionEnableScripting(false))
	}
	if isXHTML {
		source = repair(source, false)
	}
	light := lift(source)
	root, err := parse(light.rest)
	if err == nil && !light.restore(root) {
		root, err = parse(bytes.NewReader(source))
	}
	if ctx.Err() == nil && !errors.Is(err, errTreeTooLarge) && (err != nil || endsInForeignElement(root)) {
		root, err = parse(bytes.NewReader(repair(source, err != nil)))
	}
	switch {
	case err == nil, errors.Is(err, errTreeTooLarge):
		return root, err
	case ctx.Err() != nil:
		return nil, fmt.Errorf("this page's markup could not be parsed within %s; use raw=true, with find", limit)
	}
	return nil, errors.New("this page's elements are nested over the limit of 512 deep; use raw=true, with find")
}

// endsInForeignElement recognises where the parser gives up without a word: at a <template> inside <svg> or <math>.
func endsInForeignElement(n *html.Node) bool {
	for n != nil && n.Namespace == "" {
		n = n.LastChild
	}
	return n != nil
}

// repair rewrites markup that the parser would stop at or misread. It drops templates in drawings,
// closes XHTML's <script/> and its like, and with flatten drops the wrappers that pages forget to close.
func repair(source []byte, flatten bool) (repaired []byte) {
	tokens, drawings := html.NewTokenizer(bytes.NewReader(source)), 0
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		start := len(repaired)
		repaired = append(repaired, tokens.Raw()...)
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); {
		case tag == atom.Noscript:
			tokens.NextIsNotRawText()
		case kind == html.SelfClosingTagToken:
			if tokens.NextIsNotRawText(); drawings == 0 && tag != atom.Br {
				repaired = fmt.Appendf(repaired, "</%s>", name)
			}
		case (tag == atom.Svg || tag == atom.Math) && kind == html.StartTagToken:
			drawings++
		case tag == atom.Svg || tag == atom.Math:
			drawings = max(drawings-1, 0)
		case tag == atom.Template && drawings > 0:
			repaired = repaired[:start]
		case !flatten:
		case tag == atom.Div || tag == atom.Section || tag == atom.Center:
			if repaired = repaired[:start]; !bytes.HasSuffix(repaired, []byte("<br>")) {
				repaired = append(repaired, "<br>"...)
			}
		case slices.Contains([]atom.Atom{atom.Span, atom.Font, atom.B, atom.I, atom.U, atom.Em, atom.Strong, atom.Small}, tag):
			repaired = repaired[:start]
		}
	}
	return repaired
}

// interruptible stops the parser, which reads as it goes, when a context ends or the heap passes a ceiling.
type interruptible struct {
	ctx     context.Context
	ceiling uint64
	io.Reader
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if heapSize() > r.ceiling {
		return 0, errTreeTooLarge
	}
	return r.Reader.Read(buffer[:min(len(buffer), 8<<10)])
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
