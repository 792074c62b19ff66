package jobs

import (
	"context"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestALongJobOutlastsThoseThatEndedBeforeIt(t *testing.T) {
	released := make(chan string, 4)
	table := Table[string]{MaxRunning: 2, MaxEnded: 2, KeepEnded: time.Hour, Release: func(name string) { released <- name }}
	defer table.Close()
	start := func(name string) *Job[string] {
		job, err := table.Start(name, name, func(ctx context.Context) { <-ctx.Done() })
		testkit.Must(t, err)
		return job
	}
	long := start("long")
	start("first").Kill()
	start("second").Kill()
	long.Kill()
	testkit.Equal(t, <-released, "first")
	start("third").Kill()
	testkit.Equal(t, <-released, "second")
}
