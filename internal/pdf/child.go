package pdf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const childArgument = "--mcpbridge-pdf-child"

const maxPages = 100_000

var errDamaged = errors.New("this PDF is damaged or cut short, and cannot be read")

// report is one line of the child's output: the next page, or why there are none.
type report struct {
	Pages      int    `json:"pages,omitzero"`
	Text       string `json:"text,omitempty"`
	Unreadable bool   `json:"unreadable,omitzero"`
	Failure    string `json:"failure,omitempty"`
}

// The child takes over here, so that no program that imports this package has to make room for it in main.
func init() {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	send := func(r report) { fmt.Printf("\n%s\n", jsonrpc.MustMarshal(r)) }
	if err := serveParent(os.Args[2], send); err != nil {
		send(report{Failure: err.Error()})
	}
	os.Exit(0)
}

func serveParent(cacheFolder string, send func(report)) error {
	var size int64
	if err := binary.Read(os.Stdin, binary.BigEndian, &size); err != nil {
		return err
	}
	data := make([]byte, min(max(size, 0), MaxSize))
	if _, err := io.ReadFull(os.Stdin, data); err != nil {
		return err
	}
	// WebAssembly code cannot be preempted. To notice its parent's end meanwhile,
	// the child needs a second thread, and no collection that would stop them both.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	reader, err := startPDFium(cacheFolder)
	if err != nil {
		return fmt.Errorf("cannot start the PDF reader: %w", err)
	}
	return readPages(reader, data, send)
}

func readPages(reader *pdfium, data []byte, send func(report)) error {
	document, err := reader.open(data)
	if err != nil {
		return err
	}
	pages := reader.call("FPDF_GetPageCount", document)
	switch {
	case pages == 0:
		return errDamaged
	case pages > maxPages:
		return fmt.Errorf("this PDF is over the limit of %d pages", maxPages)
	}
	room := maxText
	for index := range pages {
		text, ok := reader.pageText(document, index)
		if room -= len(text); room < 0 || reader.hasTrapped() {
			break
		}
		send(report{Pages: int(pages), Text: strings.TrimSpace(strings.Map(printable, text)), Unreadable: !ok})
	}
	return nil
}

// printable drops carriage returns, and the marks that PDFium leaves where it has rejoined a hyphenated word.
func printable(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || r == '\ufffe' {
		return -1
	}
	return r
}
