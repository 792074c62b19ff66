package pdf

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"unicode/utf16"
	_ "unsafe" // for go:linkname

	_ "github.com/klippa-app/go-pdfium/webassembly" // links in pdfiumModule
	"github.com/klippa-app/go-pdfium/webassembly/imports"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// go-pdfium offers its build of PDFium only behind an interface of some 500 methods, which
// would add 2 MB to the binary and 1 MB to every server's resident memory. We need a dozen calls.
//
//go:linkname pdfiumModule github.com/klippa-app/go-pdfium/internal/pdfium_wasm.Module
var pdfiumModule []byte

// FPDF_GetLastError's codes for a file that is locked.
const (
	passwordError = 4
	securityError = 5
)

// pdfium is the running library. It is given no files, network or environment.
type pdfium struct {
	module    api.Module
	functions map[string]api.Function // each look-up allocates a stack, and nothing is collected
	err       error                   // the first call that trapped, after which its memory is not to be trusted
}

// startPDFium compiles the library, or loads what an earlier run compiled into cacheFolder.
func startPDFium(cacheFolder string) (*pdfium, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithDebugInfoEnabled(false).
		WithMemoryLimitPages(maxMemory >> 16)
	if cacheFolder != "" {
		folder := filepath.Join(cacheFolder, "pdfium")
		if cache, err := wazero.NewCompilationCacheWithDir(folder); err == nil {
			if started, err := instantiate(config.WithCompilationCache(cache)); err == nil {
				return started, nil
			}
			_ = os.RemoveAll(folder) // damaged, or on a full disk
		}
	}
	return instantiate(config)
}

func instantiate(config wazero.RuntimeConfig) (*pdfium, error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), 4))
	engine := wazero.NewRuntimeWithConfig(ctx, config)
	compiled, err := engine.CompileModule(ctx, pdfiumModule)
	if err != nil {
		return nil, err
	}
	_, systemErr := wasi_snapshot_preview1.Instantiate(ctx, engine)
	_, importsErr := imports.Instantiate(ctx, engine, compiled)
	if err := errors.Join(systemErr, importsErr); err != nil {
		return nil, err
	}
	debug.SetGCPercent(-1) // see serveParent
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, most uint64) experimental.LinearMemory {
		return make(linearMemory, most)
	}))
	module, err := engine.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions("_initialize"))
	if err != nil {
		return nil, err
	}
	p := &pdfium{module: module, functions: map[string]api.Function{}}
	p.call("FPDF_InitLibrary")
	return p, p.err
}

// linearMemory is reserved whole. Untouched, it costs nothing, where growing would copy it.
type linearMemory []byte

func (m linearMemory) Reallocate(size uint64) []byte { return m[:size] }
func (linearMemory) Free()                           {}

func (p *pdfium) hasTrapped() bool { return p.err != nil }

// call returns a function's result, or 0, which is how PDFium itself reports failure.
func (p *pdfium) call(name string, arguments ...uint64) uint64 {
	if p.hasTrapped() {
		return 0
	}
	if p.functions[name] == nil {
		p.functions[name] = p.module.ExportedFunction(name)
	}
	var results []uint64
	if results, p.err = p.functions[name].Call(context.Background(), arguments...); len(results) == 0 {
		return 0
	}
	return uint64(max(api.DecodeI32(results[0]), 0))
}

// open returns a document's handle.
func (p *pdfium) open(data []byte) (uint64, error) {
	size := uint64(len(data))
	address := p.call("malloc", size)
	if address == 0 || !p.module.Memory().Write(uint32(address), data) {
		return 0, errDamaged
	}
	if document := p.call("FPDF_LoadMemDocument64", address, size, 0); document != 0 {
		return document, nil
	}
	if code := p.call("FPDF_GetLastError"); code == passwordError || code == securityError {
		return 0, errors.New("this PDF is encrypted, and cannot be read without its password")
	}
	return 0, errDamaged
}

func (p *pdfium) pageText(document, index uint64) (text string, ok bool) {
	page := p.call("FPDF_LoadPage", document, index)
	defer p.call("FPDF_ClosePage", page)
	characters := p.call("FPDFText_LoadPage", page)
	defer p.call("FPDFText_ClosePage", characters)
	count := p.call("FPDFText_CountChars", characters)
	buffer := p.call("malloc", 2*(count+1)) // UTF-16, with a terminator
	defer p.call("free", buffer)
	if characters == 0 || buffer == 0 {
		return "", false
	}
	encoded, ok := p.module.Memory().Read(uint32(buffer), 2*uint32(p.call("FPDFText_GetText", characters, 0, count, buffer)))
	units := make([]uint16, len(encoded)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(encoded[2*i:])
	}
	return string(utf16.Decode(units)), ok && !p.hasTrapped()
}
