package pdf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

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

func startPDFium(cacheFolder string) (pdfium.Pdfium, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithDebugInfoEnabled(false).
		WithMemoryLimitPages(maxMemory >> 16)
	// Reserved but untouched memory costs nothing, where growing would copy it all.
	ctx := experimental.WithMemoryAllocator(context.Background(), experimental.MemoryAllocatorFunc(func(_, most uint64) experimental.LinearMemory {
		debug.SetGCPercent(-1) // compiling is over
		return make(linearMemory, most)
	}))
	start := func(config wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			Context:       experimental.WithCompilationWorkers(ctx, min(runtime.GOMAXPROCS(0), 4)),
			RuntimeConfig: config,
			FSConfig:      wazero.NewFSConfig(), // by default it could read every file
			MaxTotal:      1,
			Stdout:        io.Discard,
			Stderr:        io.Discard,
		})
	}
	if cacheFolder != "" {
		folder := filepath.Join(cacheFolder, "pdfium")
		if cache, err := wazero.NewCompilationCacheWithDir(folder); err == nil {
			if pool, err := start(config.WithCompilationCache(cache)); err == nil {
				return pool.GetInstanceWithContext(ctx)
			}
			_ = os.RemoveAll(folder) // damaged, or on a full disk
		}
	}
	pool, err := start(config)
	if err != nil {
		return nil, err
	}
	return pool.GetInstanceWithContext(ctx)
}

type linearMemory []byte

func (m linearMemory) Reallocate(size uint64) []byte { return m[:size] }
func (linearMemory) Free()                           {}

func readPages(reader pdfium.Pdfium, data []byte, send func(report)) error {
	document, err := reader.OpenDocument(&requests.OpenDocument{File: &data})
	switch {
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return errors.New("this PDF is encrypted, and cannot be read without its password")
	case err != nil:
		return errDamaged
	}
	count, err := reader.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: document.Document})
	if err != nil || count.PageCount <= 0 {
		return errDamaged
	}
	if count.PageCount > maxPages {
		return fmt.Errorf("this PDF is over the limit of %d pages", maxPages)
	}
	room := maxText
	for index := range count.PageCount {
		text, err := pageText(reader, requests.Page{ByIndex: &requests.PageByIndex{Document: document.Document, Index: index}})
		if room -= len(text); room < 0 {
			break
		}
		send(report{Pages: count.PageCount, Text: text, Unreadable: err != nil})
	}
	return nil
}

func pageText(reader pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := reader.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	defer reader.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) //nolint:errcheck // it only frees memory
	characters, err := reader.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || characters.Count <= 0 {
		return "", err
	}
	text, err := reader.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: characters.Count})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(strings.Map(printable, text.Text)), nil
}

// printable drops carriage returns, and the marks that PDFium leaves where it has rejoined a hyphenated word.
func printable(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || r == '\ufffe' {
		return -1
	}
	return r
}
