package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jobs"
)

type job = jobs.Job[*command]

const (
	progressInterval = time.Second
	// This much of the output's end is searched for the sandbox's refusals. A
	// command that succeeded may only be quoting one, from a log or a source file.
	explainedOnFailure = 32 << 10
	explainedOtherwise = 2 << 10
	// omissionRoom is kept free for the line between head and tail.
	omissionRoom = 180
	cursorPrefix = "at"
)

// await returns when there is an ending to report, or at the given time.
func await(ctx context.Context, host bridge.Host, j *job, until time.Time) error {
	exited := j.State.exited
	if j.State.exitShown.Load() {
		exited = nil
	}
	deadline, progress := time.After(time.Until(until)), time.Tick(progressInterval)
	for {
		select {
		case <-progress:
			age := time.Since(j.Started).Round(time.Second).String()
			host.Progress(bridge.Progress{Message: strings.TrimSuffix(age+": "+j.State.output.lastLine(), ": ")})
			continue
		case <-j.Done():
		case <-exited:
		case <-deadline:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// report returns the output since the last report, with the job's state, and
// whether there is any reason to come back to the job.
func (s *Shell) report(j *job, budget int) (result bridge.Result, needed bool) {
	c := j.State
	c.reporting.Lock()
	defer c.reporting.Unlock()
	ending, failed, running := endingOf(j) // before the size, so that an ending comes with all its output
	from, to := c.shown, c.output.size()
	c.shown = to

	var notes strings.Builder
	explained := int64(explainedOtherwise)
	if failed {
		explained = explainedOnFailure
	}
	latest := c.output.tail(max(from, to-explained), to)
	for _, note := range s.notes(latest, c.dir) {
		fmt.Fprintf(&notes, "[sandbox: %s]\n", bridge.Abbreviate(note, budget/5))
	}
	text, omitted := s.excerpt(j, from, to, max(budget-notes.Len()-len(ending), 2*omissionRoom))
	return bridge.Result{Text: terminated(text) + notes.String() + ending, IsError: failed}, running || omitted
}

func (s *Shell) notes(output, dir string) (notes []string) {
	s.levelNote.Do(func() {
		if level, err := s.confiner.Level(); err == nil && level.Name != s.Expected().Name {
			notes = append(notes, "the level reached is not the one described, but "+level.String())
		}
	})
	return slices.Concat(notes, s.confiner.Held(), s.confiner.Explain(output, dir))
}

func endingOf(j *job) (ending string, failed, running bool) {
	c := j.State
	if !j.Running() {
		return c.outcome.lines(), c.outcome != outcome{}, false
	}
	select {
	case <-c.exited:
		if !c.exitShown.Swap(true) {
			return fmt.Sprintf("[background processes go on as job=%s]\n%s", j.ID, outcome{code: c.exitCode}.lines()), c.exitCode != 0, true
		}
	default:
	}
	return j.RunningLine(), false, true
}

func (o outcome) lines() string {
	if o.stopped != "" {
		return fmt.Sprintf("[%s]\n[exit code: %d]", o.stopped, o.code)
	}
	return fmt.Sprintf("[exit code: %d]", o.code)
}

// excerpt returns a range of output, or if that is too long, its head and tail. Errors tend to come last, so the tail gets more.
func (s *Shell) excerpt(j *job, from, to int64, room int) (text string, omitted bool) {
	output := &j.State.output
	if to-from <= int64(room) {
		if whole, _ := output.read(from, to); int64(len(whole)) == to-from {
			return whole, false
		}
	}
	headSize := (room - omissionRoom) / 3
	head, start := output.read(from, min(from+int64(headSize)+1, to))
	if head = bridge.FirstPage(head, headSize); start != from {
		head = ""
	}
	resume := from + int64(len(head))
	tail := output.tail(max(resume, to-int64(room-omissionRoom-len(head))), to)
	if line := strings.IndexByte(tail, '\n'); line < len(tail)/4 {
		tail = tail[line+1:]
	}
	advice := fmt.Sprintf("call shell_job with job=%s cursor=%s%d to page through them", j.ID, cursorPrefix, resume)
	switch {
	case s.options.OneCall:
		advice = "--max-output sets the limit"
	case resume >= maxKept && start != from:
		advice = fmt.Sprintf("only the first %d MB are kept, so send long output to a file", maxKept/1_000_000)
	case to > maxKept+recentSize:
		advice += fmt.Sprintf(", up to %d MB", maxKept/1_000_000)
	}
	return fmt.Sprintf("%s[omitted: %d bytes; %s]\n%s", terminated(head), to-resume-int64(len(tail)), advice, tail), true
}

// page returns the output from a cursor on. It leaves what the next report covers as it is.
func page(j *job, cursor string, budget int) (bridge.Result, error) {
	c := j.State
	ending := j.RunningLine()
	if !j.Running() {
		ending = c.outcome.lines()
	}
	size := c.output.size()
	from, err := strconv.ParseInt(strings.TrimPrefix(strings.Trim(cursor, " ]"), cursorPrefix), 10, 64)
	if err != nil || from < 0 || from > size {
		return bridge.Result{}, errors.New("this cursor does not belong to this job; copy it from the job's result, or use " + cursorPrefix + "0 for the start")
	}
	text, start := c.output.read(from, min(from+int64(budget)+1, size))
	if lost := start - from; lost >= 4 { // fewer are the rest of a character
		text = fmt.Sprintf("\n[not kept: %d bytes]\n", lost)
	} else {
		text = bridge.FirstPage(text, budget)
		start += int64(len(text))
	}
	if start == size {
		return bridge.Text(terminated(text) + ending), nil
	}
	return bridge.Textf("%s\n[more: %d bytes; call again with cursor=%s%d]", text, size-start, cursorPrefix, start), nil
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
