package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/files/internal/linematch"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	batchSize   = 32
	maxSearches = 8
)

type grepArgs struct {
	Pattern        string `json:"pattern" desc:"RE2 regular expression, matched within a line"`
	Path           string `json:"path,omitempty" desc:"Folder or file to search"`
	Glob           string `json:"glob,omitempty" desc:"Only such files, as in find_files"`
	Literal        bool   `json:"literal,omitzero" desc:"The pattern is plain text"`
	IgnoreCase     bool   `json:"ignore_case,omitzero"`
	Context        int    `json:"context,omitzero" min:"0" max:"100" desc:"Lines around each match"`
	IncludeIgnored bool   `json:"include_ignored,omitzero"`
	bridge.Paged
}

func (w *workspace) grepTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "grep",
		Description: "Search file contents; gives path:line:text, with lines cut at 500 bytes. Skips binary files, .git and what .gitignore names.",
		Effect:      bridge.ReadOnly,
	}, w.grep)
}

func (w *workspace) grep(ctx context.Context, call *bridge.Call, args grepArgs) (bridge.Result, error) {
	pattern, err := linematch.Compile(args.Pattern, args.Literal, args.IgnoreCase)
	if err != nil {
		return bridge.Result{}, err
	}
	place, err := w.existing(args.Path, sandbox.Reading)
	if err != nil {
		return bridge.Result{}, err
	}
	s := &search{roots: w.roots, pattern: pattern, context: args.Context, page: newReport(call)}
	walk := walk{roots: w.roots, top: place, depth: maxDepth, keepIgnored: args.IncludeIgnored, resume: s.page.from.path}
	if place.Info.IsDir() {
		s.shown = w.prefixOf(place)
		if walk.wanted, err = w.globFilter(args.Glob, place); err != nil {
			return bridge.Result{}, err
		}
		err = s.inTree(ctx, &walk)
	} else if err = mustBeFile(args.Path, place.Info); err != nil {
		return bridge.Result{}, err
	} else {
		s.shown = w.prefixOf(place.Parent())
		err = s.inFile(ctx, place)
	}
	if err != nil && !errors.Is(err, errEnough) {
		return bridge.Result{}, about(w.show(place.Path), err)
	}
	return s.page.result("No matches.", "further matches", reachIgnored)
}

// search is one call of grep.
type search struct {
	roots   *sandbox.Roots
	pattern *linematch.Pattern
	context int
	shown   string // goes before each path
	page    *report
}

// batch is a run of entries that one goroutine searches, and that is reported in its turn.
type batch struct {
	files []searched
	done  chan struct{}
}

type searched struct {
	entry
	lines []foundLine
	err   error
}

func (s *search) inFile(ctx context.Context, place sandbox.Place) error {
	dir, err := place.Parent().OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(place.Path)
	file := searched{entry: entry{name: name, parent: &folder{dir: dir, absolute: place.Path[:len(place.Path)-len(name)]}}}
	scanner := s.newScanner()
	defer scanner.close()
	if file.lines, err = scanner.scan(ctx, &file.entry, s.page.room); err != nil {
		return err
	}
	return s.show(&file)
}

// inTree walks in one goroutine, searches in several, and fills the page in this one.
func (s *search) inTree(ctx context.Context, walk *walk) (err error) {
	ctx, stop := context.WithCancel(ctx)
	searches := min(runtime.GOMAXPROCS(0), maxSearches)
	toSearch, toShow := make(chan *batch, 4*searches), make(chan *batch, 4*searches)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for range searches {
		running.Go(func() { s.searchBatches(ctx, toSearch) })
	}
	var walkErr error
	running.Go(func() {
		defer close(toShow)
		defer close(toSearch)
		walkErr = gather(ctx, walk, func(b *batch) { toSearch <- b; toShow <- b })
	})
	for b := range toShow {
		<-b.done
		for i := 0; i < len(b.files) && err == nil; i++ {
			if err = errors.Join(ctx.Err(), s.show(&b.files[i])); err != nil {
				stop()
			}
		}
	}
	if err == nil {
		err = walkErr
	}
	return err
}

func gather(ctx context.Context, walk *walk, send func(*batch)) error {
	var files []searched
	flush := func() {
		send(&batch{files, make(chan struct{})})
		files = make([]searched, 0, batchSize)
	}
	defer flush()
	return walk.run(ctx, func(e *entry) error {
		if e.omitted == 0 && !e.kind.IsRegular() {
			return nil
		}
		e.parent.retain()
		if files = append(files, searched{entry: entry{name: e.name, omitted: e.omitted, parent: e.parent}}); len(files) < batchSize {
			return nil
		}
		flush()
		return ctx.Err()
	})
}

func (s *search) searchBatches(ctx context.Context, batches <-chan *batch) {
	scanner := s.newScanner()
	defer scanner.close()
	for b := range batches {
		room := s.page.room // a batch that fills a page needs to go no further
		for i := range b.files {
			file := &b.files[i]
			if file.omitted == 0 && room >= 0 && ctx.Err() == nil {
				file.lines, file.err = scanner.scan(ctx, &file.entry, room)
				room = scanner.room
			}
			file.parent.release()
		}
		close(b.done)
	}
}

func (s *search) show(file *searched) error {
	switch {
	case file.omitted != 0:
		s.page.omit(file.name, file.omitted)
	case errors.Is(file.err, sandbox.ErrSecret):
		s.page.omit(file.name, hidden)
	case file.err != nil && !errors.Is(file.err, errBinary):
		s.page.omit(file.name, unreadable)
	}
	if len(file.lines) == 0 {
		return nil
	}
	path := sandbox.Printable(s.shown + file.path())
	for _, line := range file.lines {
		gap, separator := "", ":"
		if line.afterGap && s.context > 0 && (s.page.resumed || len(s.page.text) > 0) {
			gap = "--\n"
		}
		if line.isContext {
			separator = "-"
		}
		if err := s.page.add(&file.entry, line.number, gap, path, separator, fmt.Sprint(line.number), separator, line.text); err != nil {
			return err
		}
	}
	return nil
}
