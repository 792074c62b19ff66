package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageRoom is how much garbage a small heap may gather between collections, if that is no more than three times its size.
const garbageRoom = 40 << 20

// relaxCollector keeps one large result from costing a whole collection. Go's
// default suits a large heap, so the setting is worked out anew after each cycle.
func relaxCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	var adjust func(percent int)
	adjust = func(percent int) {
		runtime.AddCleanup(new([32]byte), func(struct{}) {
			live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
			metrics.Read(live)
			wanted := int(min(max(garbageRoom/(live[0].Value.Uint64()+1), 1), 3)) * 100
			if wanted != percent {
				debug.SetGCPercent(wanted)
			}
			adjust(wanted)
		}, struct{}{})
	}
	adjust(100)
}
