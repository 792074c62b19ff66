// Package jobs keeps work that outlasts the call that started it: shell
// commands and agent runs. Hosts give up on a call after about a minute, so a
// tool waits a while, returns the job's ID, and a later call picks it up.
package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrKilled is the cause of a job's context once Kill was called.
var ErrKilled = errors.New("killed")

// Job is one piece of background work with its owner's state.
type Job[T any] struct {
	ID      string
	Label   string
	Started time.Time
	State   T

	cancel context.CancelCauseFunc
	done   chan struct{}
	expiry *time.Timer
}

// Done is closed when the work has returned.
func (j *Job[T]) Done() <-chan struct{} { return j.done }

// Running reports whether the work has yet to return.
func (j *Job[T]) Running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

// Kill cancels the work and waits for it to return.
func (j *Job[T]) Kill() {
	j.cancel(ErrKilled)
	<-j.done
}

// RunningLine is how a result says that the job goes on.
func (j *Job[T]) RunningLine() string { return "[running: job=" + j.ID + "]" }

// Table holds a bounded number of jobs. Set its limits before first use.
type Table[T any] struct {
	MaxRunning int
	MaxEnded   int           // past it, the job that ended first is dropped
	KeepEnded  time.Duration // how long an ended job can be read
	Release    func(T)       // frees a dropped job's state; may be nil

	mu     sync.Mutex
	jobs   []*Job[T] // oldest first
	ended  []*Job[T] // some of those, in the order of their ends
	closed bool
}

// Start runs work in the background, until it returns or its context ends.
func (t *Table[T]) Start(label string, state T, work func(context.Context)) (*Job[T], error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, errors.New("the server is shutting down")
	}
	if len(t.jobs)-len(t.ended) >= t.MaxRunning {
		return nil, fmt.Errorf("%d jobs are running, which is the limit; wait for one or kill one", t.MaxRunning)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	// Random IDs keep one from an earlier process or another replica from naming the wrong job.
	job := &Job[T]{
		ID: strings.ToLower(rand.Text()[:6]), Label: label, Started: time.Now(), State: state,
		cancel: cancel, done: make(chan struct{}),
	}
	t.jobs = append(t.jobs, job)
	go func() {
		defer t.finish(job)
		work(ctx)
	}()
	return job, nil
}

func (t *Table[T]) finish(job *Job[T]) {
	job.cancel(nil)
	t.mu.Lock()
	t.ended = append(t.ended, job)
	surplus := slices.Clone(t.ended[:max(len(t.ended)-t.MaxEnded, 0)])
	job.expiry = time.AfterFunc(t.KeepEnded, func() { t.Drop(job) })
	close(job.done)
	t.mu.Unlock()
	for _, old := range surplus {
		t.Drop(old)
	}
}

// Drop kills a job if it runs, and forgets it.
func (t *Table[T]) Drop(job *Job[T]) {
	job.Kill()
	t.mu.Lock()
	job.expiry.Stop()
	i := slices.Index(t.jobs, job)
	if i >= 0 {
		t.jobs = slices.Delete(t.jobs, i, i+1)
		t.ended = slices.DeleteFunc(t.ended, func(other *Job[T]) bool { return other == job })
	}
	t.mu.Unlock()
	if i >= 0 && t.Release != nil {
		t.Release(job.State)
	}
}

// Get finds a job.
func (t *Table[T]) Get(id string) (*Job[T], error) {
	for _, job := range t.List() {
		if job.ID == id {
			return job, nil
		}
	}
	return nil, fmt.Errorf("there is no job %q; the last %d ended jobs are kept for %.0f minutes. Call with no job for the list",
		id, t.MaxEnded, t.KeepEnded.Minutes())
}

// List returns the jobs, oldest first.
func (t *Table[T]) List() []*Job[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.jobs)
}

// Close drops every job and refuses new ones.
func (t *Table[T]) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	var dropping sync.WaitGroup
	for _, job := range t.List() {
		dropping.Go(func() { t.Drop(job) })
	}
	dropping.Wait()
}
