package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/pdf"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	maxImage = 5 << 20 // the most that model providers take
	headSize = 32 << 10
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset,omitzero" min:"0" desc:"First line, from 1"`
	Limit  int64  `json:"limit,omitzero" min:"0" desc:"How many lines"`
	Tail   int64  `json:"tail,omitzero" min:"0" desc:"Only the last N lines"`
	bridge.Paged
}

func (w *workspace) readTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "read_file",
		Description: "Read a text file of any size as it is, in pages; a PDF's text; or an image of up to 5 MiB.",
		Effect:      bridge.ReadOnly,
	}, w.read)
}

func (w *workspace) read(ctx context.Context, call *bridge.Call, args readArgs) (bridge.Result, error) {
	if args.Tail > 0 && (args.Offset > 1 || args.Limit > 0) {
		return bridge.Result{}, errors.New("give tail, or offset and limit, but not both")
	}
	place, err := w.existing(args.Path, sandbox.Reading)
	if err == nil {
		err = mustBeFile(args.Path, place.Info)
	}
	if err != nil {
		return bridge.Result{}, err
	}
	result, err := w.readPlace(ctx, call, place, args)
	return result, about(args.Path, err)
}

func (w *workspace) readPlace(ctx context.Context, call *bridge.Call, place sandbox.Place, args readArgs) (bridge.Result, error) {
	file, version, err := place.Open()
	if err != nil {
		return bridge.Result{}, err
	}
	defer file.Close()
	head, err := readHead(file, version.Size)
	if err != nil {
		return bridge.Result{}, err
	}
	if w.roots.HoldsKey(place.Path, head) {
		return bridge.Result{}, sandbox.ErrSecret
	}
	text := textFile{source: file, size: max(version.Size, int64(len(head)))}
	if len(head) < headSize {
		text = textFile{source: bytes.NewReader(head), size: int64(len(head)), whole: head}
	}
	var isText bool
	switch text.encoding, isText = encodingOf(head); {
	case bytes.HasPrefix(head, []byte("%PDF-")):
		if text, err = text.fromPDF(ctx); err != nil {
			return bridge.Result{}, err
		}
	case !isText:
		return text.describe(head)
	}
	return text.page(ctx, call, args, stampOf(version))
}

func (f *textFile) fromPDF(ctx context.Context) (textFile, error) {
	if f.size > pdf.MaxSize {
		return textFile{}, fmt.Errorf("this PDF is over the limit of %d MiB", pdf.MaxSize>>20)
	}
	data, err := f.stretch(0, f.size)
	if err != nil {
		return textFile{}, err
	}
	text, err := pdf.Text(ctx, data)
	return textFile{source: strings.NewReader(text), size: int64(len(text))}, err
}

func readHead(file io.Reader, size int64) ([]byte, error) {
	if size == 0 || size > headSize {
		size = headSize // files that the system makes up claim to be empty
	}
	head := make([]byte, size)
	read, err := io.ReadFull(file, head)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return head[:read], err
}

func stampOf(version sandbox.Version) uint32 {
	return bridge.Stamp(strconv.FormatInt(version.Size, 36) + " " + strconv.FormatInt(version.Modified.UnixNano(), 36))
}

// describe returns a binary file as an image, or says what it is.
func (f *textFile) describe(head []byte) (bridge.Result, error) {
	switch kind := http.DetectContentType(head); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		if f.size > maxImage {
			return bridge.Textf("[%s, %d bytes: over the limit of %d MiB for an image]", kind, f.size, maxImage>>20), nil
		}
		data, err := f.stretch(0, f.size)
		return bridge.Result{Images: []bridge.Image{{MIMEType: kind, Data: data}}}, err
	default:
		if strings.HasPrefix(kind, "text/") {
			kind = "text with NUL bytes"
		}
		return bridge.Textf("[binary file: %s, %d bytes]", kind, f.size), nil
	}
}

// page returns the next page of the lines that args choose. The cursor holds
// the offsets of the next byte and of the last, so that no line is counted twice.
func (f *textFile) page(ctx context.Context, call *bridge.Call, args readArgs, stamp uint32) (bridge.Result, error) {
	cursor, resumed := call.Resume()
	start := cursor.Offset
	var end int64
	var err error
	if !resumed {
		start, end, err = f.choose(ctx, args)
	} else if end, err = strconv.ParseInt(cursor.Key, 36, 64); err != nil || cursor.Stamp != stamp || start > end || end > f.size {
		err = bridge.ErrSourceChanged
	}
	if err != nil {
		return bridge.Result{}, err
	}
	// A little past the page, so that a letter cut by the read is never shown.
	raw, err := f.stretch(start, min(end-start, int64((call.Budget()+2*utf8.UTFMax)*f.unit())))
	if err != nil {
		return bridge.Result{}, err
	}
	text := f.decode(raw)
	shown := bridge.FirstPage(text, call.Budget())
	if len(shown) == len(text) {
		return bridge.Text(text), nil
	}
	next := start + int64(f.span(raw, len(shown)))
	return bridge.Result{Text: shown, More: &bridge.More{
		Left: fmt.Sprintf("%d bytes", end-next),
		Next: bridge.Cursor{Offset: next, Key: strconv.FormatInt(end, 36), Stamp: stamp},
	}}, nil
}

func (f *textFile) choose(ctx context.Context, args readArgs) (start, end int64, err error) {
	start, end = f.top(), f.size
	if args.Tail > 0 {
		start, err = f.tail(ctx, args.Tail)
	}
	if args.Offset > 1 {
		var lines int64
		if start, lines, err = f.skip(ctx, start, args.Offset-1); err == nil && start == f.size {
			err = fmt.Errorf("offset %d is past the end; the file has %s", args.Offset, count(lines, "line"))
		}
	}
	if args.Limit > 0 && err == nil {
		end, _, err = f.skip(ctx, start, args.Limit)
	}
	return start, end, err
}

func count[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
