// Package pdf reads the text of PDF files with PDFium, compiled to WebAssembly.
//
// PDFium runs in a short-lived copy of this program (child.go). That gives its
// memory back, lets a document that takes too long be killed, and costs a
// program that reads no PDF nothing.
package pdf

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/recent"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// MaxSize is the size of the largest PDF that is read.
const MaxSize = 128 << 20

const (
	maxText   = 32 << 20
	maxMemory = 1 << 30
	timeLimit = 45 * time.Second
)

var (
	texts    = recent.Cache[[sha256.Size]byte, string]{MaxBytes: maxText, Lifetime: 10 * time.Minute}
	children = make(chan struct{}, 2)
)

// PageMark is the line before each page's text. Pages count from 1.
func PageMark(number int) string { return fmt.Sprintf("[page %d]\n", number) }

// Text returns a PDF's text, each page after its [PageMark]. Recent results are
// kept, so that paging converts once. The error for a scanned, encrypted or damaged file says which.
func Text(ctx context.Context, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("this PDF is over the limit of %d MiB", MaxSize>>20)
	}
	key := sha256.Sum256(data)
	if text, found := texts.Get(key); found {
		return text, nil
	}
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	reports, err := runChild(ctx, data)
	if err != nil {
		return "", err
	}
	text, err := assemble(reports)
	if err == nil {
		texts.Put(key, text, len(text))
	}
	return text, err
}

// runChild returns what the child reported before it ended or ran out of time.
func runChild(ctx context.Context, data []byte) (reports []report, err error) {
	program := "/proc/self/exe" // still this program after an upgrade has replaced its file
	if runtime.GOOS != "linux" {
		if program, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("cannot start the PDF reader: %w", err)
		}
	}
	limit := timeLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*9/10) // some pages are better than none
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	cache, _ := userdir.Cache() // without one, PDFium is compiled every time
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(limited, program, childArgument, cache)
	child.Stdout, child.Stderr = &stdout, &stderr
	input, err := child.StdinPipe() // left open: the child ends when it closes
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the PDF reader: %w", err)
	}
	_ = binary.Write(input, binary.BigEndian, int64(len(data))) // a child that has died shows in Wait
	_, _ = input.Write(data)
	if err := child.Wait(); err != nil {
		slog.DebugContext(ctx, "the PDF reader failed", "error", err, "stderr", stderr.String())
	}
	for line := range bytes.Lines(stdout.Bytes()) {
		var r report
		if jsonrpc.Unmarshal(line, &r) == nil && (r.Pages > 0 || r.Failure != "") { // other packages' initialisers may have printed
			reports = append(reports, r)
		}
	}
	return reports, ctx.Err()
}

func assemble(reports []report) (string, error) {
	var text strings.Builder
	hasText := false
	for i, r := range reports {
		if r.Failure != "" {
			return "", errors.New(r.Failure)
		}
		if i > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(PageMark(i + 1))
		switch {
		case r.Unreadable:
			text.WriteString("[this page is damaged or too complex]\n")
		case r.Text == "":
			text.WriteString("[no text on this page]\n")
		default:
			text.WriteString(r.Text + "\n")
			hasText = true
		}
	}
	limits := fmt.Sprintf("the limits are %s, %d MiB of memory and %d MiB of text", timeLimit, maxMemory>>20, maxText>>20)
	switch isWhole := len(reports) > 0 && len(reports) == reports[0].Pages; {
	case !hasText && (!isWhole || reports[0].Unreadable):
		return "", errors.New("this PDF is damaged or too complex to read; " + limits)
	case !isWhole:
		fmt.Fprintf(&text, "\n[stopped after page %d of %d; %s]\n", len(reports), reports[0].Pages, limits)
	case !hasText:
		return "", errors.New("this PDF has no text: it is scanned or holds only pictures, and needs OCR")
	}
	return text.String(), nil
}
