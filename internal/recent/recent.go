// Package recent keeps values for a short time, within a bound on their size.
package recent

import (
	"container/list"
	"sync"
	"time"
)

// entryCost is added to each value's size, so that many small ones are bounded too.
const entryCost = 1024

// Cache forgets a value when it has gone unused for Lifetime, or is the least
// recently used and the others need its room. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	MaxBytes int
	Lifetime time.Duration

	mu      sync.Mutex
	bytes   int
	entries map[K]*list.Element
	byUse   list.List // of *entry, the latest first
}

type entry[K comparable, V any] struct {
	key    K
	value  V
	size   int
	expiry *time.Timer // frees the memory even if no call comes
}

// Get returns the value under key, and starts its lifetime again.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return value, false
	}
	c.byUse.MoveToFront(element)
	kept := element.Value.(*entry[K, V])
	kept.expiry.Reset(c.Lifetime)
	return kept.value, true
}

// Put keeps value under key. The latest value stays even if it alone is over MaxBytes.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*list.Element{}
	}
	c.remove(c.entries[key])
	added := &entry[K, V]{key: key, value: value, size: size + entryCost}
	element := c.byUse.PushFront(added)
	c.entries[key] = element
	added.expiry = time.AfterFunc(c.Lifetime, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.entries[key] == element {
			c.remove(element)
		}
	})
	for c.bytes += added.size; c.bytes > c.MaxBytes && c.byUse.Len() > 1; {
		c.remove(c.byUse.Back())
	}
}

func (c *Cache[K, V]) remove(element *list.Element) {
	if element == nil {
		return
	}
	removed := c.byUse.Remove(element).(*entry[K, V])
	removed.expiry.Stop()
	c.bytes -= removed.size
	delete(c.entries, removed.key)
}
