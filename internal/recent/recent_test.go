package recent

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := Cache[string, int]{MaxBytes: 3 * entryCost, Lifetime: time.Minute}
		expect := func(key string, want int) {
			t.Helper()
			if got, found := cache.Get(key); got != want || found != (want != 0) {
				t.Errorf("%s is %d, want %d", key, got, want)
			}
		}
		cache.Put("a", 1, 0)
		cache.Put("b", 2, 0)
		cache.Put("a", 3, 0)
		cache.Put("c", 4, entryCost)
		expect("b", 0)
		time.Sleep(50 * time.Second)
		expect("a", 3)
		time.Sleep(50 * time.Second)
		expect("a", 3)
		expect("c", 0)
		cache.Put("large", 5, 10*entryCost)
		expect("a", 0)
		expect("large", 5)
	})
}
