// Package warm runs functions on goroutines whose stacks have already grown.
// Growing a fresh one is a cost that shows in a small call, most of all in SQLite's deep ones.
package warm

import "sync/atomic"

const maxIdle = 8

var (
	next = make(chan func())
	idle atomic.Int32
)

// Go is the go statement, on an idle goroutine if there is one.
func Go(work func()) {
	select {
	case next <- work:
	default:
		go serve(work)
	}
}

func serve(work func()) {
	for work(); idle.Add(1) <= maxIdle; work() {
		work = <-next
		idle.Add(-1)
	}
	idle.Add(-1)
}
