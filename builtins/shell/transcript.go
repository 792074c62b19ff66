package shell

import (
	"bytes"
	"log/slog"
	"os"
	"sync"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge"
)

const (
	// maxKept is how much of the start of a job's output can be paged through.
	maxKept = 10_000_000
	// recentSize is how much of its end always can.
	recentSize = 128 << 10
)

// transcript holds a command's cleaned output: the end in memory, and the start,
// once memory overflows, in a file with no name. Offsets count from the first byte ever written.
type transcript struct {
	mu      sync.Mutex
	cleaner cleaner

	file     *os.File
	filed    int64  // the file holds the output up to here
	recent   []byte // and this from recentAt on
	recentAt int64
}

func (t *transcript) write(raw []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cleaner.emit == nil {
		t.cleaner.emit = t.add
	}
	t.cleaner.write(raw)
}

// finish is called after the last write.
func (t *transcript) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleaner.pass(len(t.cleaner.line))
	t.cleaner.line = nil
}

func (t *transcript) add(text []byte) {
	if len(t.recent)+len(text) > 3*recentSize && len(t.recent) > recentSize {
		leaving := runeStart(t.recent, len(t.recent)-recentSize)
		if t.filed == t.recentAt && t.filed < maxKept {
			t.store(t.recent[:runeStart(t.recent, min(leaving, int(maxKept-t.filed)))])
		}
		t.recent, t.recentAt = append(t.recent[:0], t.recent[leaving:]...), t.recentAt+int64(leaving)
	}
	t.recent = append(t.recent, text...)
}

// store leaves filed behind recentAt if it fails, and that part is then reported as not kept.
func (t *transcript) store(text []byte) {
	var err error
	if t.file == nil {
		if t.file, err = os.CreateTemp("", "mcpbridge-output-"); err == nil {
			_ = os.Remove(t.file.Name()) // Windows refuses while it is open; release tries again
		}
	}
	if err == nil {
		_, err = t.file.Write(text)
	}
	if err != nil {
		slog.Warn("cannot keep a command's long output", "error", err)
		return
	}
	t.filed += int64(len(text))
}

func (t *transcript) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file != nil {
		_ = t.file.Close()
		_ = os.Remove(t.file.Name())
	}
	t.file, t.filed = nil, 0
}

// size returns the offset of the end, with the unfinished line, which may be a prompt.
func (t *transcript) size() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleaner.flush()
	return t.recentAt + int64(len(t.recent))
}

// read returns the whole characters between two offsets, and where they start.
// It stops short at output that was not kept, or skips it if from lies in it.
func (t *transcript) read(from, to int64) (text string, start int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var data []byte
	if from < t.filed {
		data = make([]byte, min(to, t.filed)-from)
		n, _ := t.file.ReadAt(data, from)
		data = data[:n]
	}
	if len(data) == 0 {
		from = max(from, t.recentAt)
	}
	if at := from + int64(len(data)) - t.recentAt; at >= 0 && at < to-t.recentAt {
		data = append(data, t.recent[at:to-t.recentAt]...)
	}
	start = from + int64(runeStart(data, 0))
	return string(bytes.ToValidUTF8(data, nil)), start
}

// tail returns as much of a range's end as was kept.
func (t *transcript) tail(from, to int64) string {
	text, start := t.read(from, to)
	if end := start + int64(len(text)); end < to {
		text, _ = t.read(end, to)
	}
	return text
}

// lastLine returns the latest line that has something on it, for progress reports.
func (t *transcript) lastLine() string {
	const longest = 200
	t.mu.Lock()
	defer t.mu.Unlock()
	line := bytes.TrimSpace(t.cleaner.line)
	if len(line) == 0 {
		line = bytes.TrimSpace(t.recent)
	}
	line = line[bytes.LastIndexByte(line, '\n')+1:]
	return bridge.Abbreviate(string(bytes.ToValidUTF8(line, nil)), longest)
}

// runeStart moves an index forward to where a character starts.
func runeStart(text []byte, at int) int {
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at++
	}
	return at
}
