package jsonrpc

import "sync"

// Pending matches responses to the requests that wait for them. The zero value is ready.
type Pending struct {
	mu      sync.Mutex
	waiting map[string]chan *Message
}

// Expect returns where the response to id will arrive. Call forget when done.
func (p *Pending) Expect(id Value) (response <-chan *Message, forget func()) {
	arrival := make(chan *Message, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting = map[string]chan *Message{}
	}
	p.waiting[string(id)] = arrival
	return arrival, func() { p.take(id) }
}

// Deliver hands a response over, if anyone waits for it.
func (p *Pending) Deliver(response *Message) {
	if arrival := p.take(response.ID); arrival != nil {
		arrival <- response
	}
}

func (p *Pending) take(id Value) chan *Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	arrival := p.waiting[string(id)]
	delete(p.waiting, string(id))
	return arrival
}
