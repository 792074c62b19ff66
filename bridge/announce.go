package bridge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const (
	// maxBacklog is how many announcements wait for a slow host before further ones are dropped.
	maxBacklog = 256
	// maxWatched is how many resources one listener can subscribe to.
	maxWatched  = 1024
	unwatchWait = 2 * time.Second
)

// listChanges pairs the names in a subscription filter with their notifications.
var listChanges = [][2]string{
	{"toolsListChanged", mcp.MethodNotificationToolsListChanged},
	{"promptsListChanged", mcp.MethodNotificationPromptsListChanged},
	{"resourcesListChanged", mcp.MethodNotificationResourcesListChanged},
}

// listener is one stream's interest in announcements.
type listener struct {
	ignored []string        // notification methods
	watched map[string]bool // resource URIs; guarded by listeners.mu
	backlog chan *jsonrpc.Message
}

func newListener() *listener {
	return &listener{watched: map[string]bool{}, backlog: make(chan *jsonrpc.Message, maxBacklog)}
}

type listeners struct {
	mu       sync.Mutex
	active   []*listener
	watchers map[string]int // by resource URI
}

// Announce tells the hosts that listen of a changed list or an updated resource.
func (s *Server) Announce(method string, params Object) {
	s.listeners.mu.Lock()
	defer s.listeners.mu.Unlock()
	for _, l := range s.listeners.active {
		if slices.Contains(l.ignored, method) || (method == mcp.MethodNotificationResourceUpdated && !l.watched[params.Text("uri")]) {
			continue
		}
		select {
		case l.backlog <- &jsonrpc.Message{Method: method, Params: params}:
		default:
		}
	}
}

// attach starts queueing announcements for l.
func (s *Server) attach(l *listener) (detach func()) {
	s.listeners.mu.Lock()
	defer s.listeners.mu.Unlock()
	s.listeners.active = append(s.listeners.active, l)
	return func() {
		s.listeners.mu.Lock()
		defer s.listeners.mu.Unlock()
		i := slices.Index(s.listeners.active, l)
		s.listeners.active = slices.Delete(s.listeners.active, i, i+1)
	}
}

// forward delivers a listener's announcements until ctx ends or the session closes.
func (s *session) forward(ctx context.Context, l *listener, deliver func(*jsonrpc.Message)) {
	for {
		select {
		case announcement := <-l.backlog:
			deliver(announcement)
		case <-s.closing:
			return
		case <-ctx.Done():
			return
		}
	}
}

// watch subscribes l to a resource, and the resource's catalog to its source.
func (s *Server) watch(ctx context.Context, l *listener, uri string) error {
	s.listeners.mu.Lock()
	full := len(l.watched) >= maxWatched
	if !full && !l.watched[uri] {
		if s.listeners.watchers == nil {
			s.listeners.watchers = map[string]int{}
		}
		l.watched[uri] = true
		s.listeners.watchers[uri]++
	}
	s.listeners.mu.Unlock()
	if full {
		return jsonrpc.Errorf(mcp.INVALID_PARAMS, "%d subscriptions are the limit", maxWatched)
	}
	return s.tellCatalogs(ctx, mcp.MethodResourcesSubscribe, uri)
}

func (s *Server) unwatch(ctx context.Context, l *listener, uri string) {
	s.listeners.mu.Lock()
	last := l.watched[uri] && s.listeners.watchers[uri] == 1
	if last {
		delete(s.listeners.watchers, uri)
	} else if l.watched[uri] {
		s.listeners.watchers[uri]--
	}
	delete(l.watched, uri)
	s.listeners.mu.Unlock()
	if last {
		_ = s.tellCatalogs(ctx, mcp.MethodResourcesUnsubscribe, uri) // unwanted updates are dropped anyway
	}
}

func (s *Server) unwatchAll(ctx context.Context, l *listener) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unwatchWait)
	defer cancel()
	s.listeners.mu.Lock()
	uris := slices.Collect(maps.Keys(l.watched))
	s.listeners.mu.Unlock()
	for _, uri := range uris {
		s.unwatch(ctx, l, uri)
	}
}

func (s *Server) tellCatalogs(ctx context.Context, method mcp.MCPMethod, uri string) error {
	origin := &Origin{Params: Object{}.With("uri", jsonrpc.String(uri))}
	if _, err := s.serveFromCatalogs(ctx, method, origin, absentHost{}); !errors.Is(err, ErrNotInCatalog) {
		return err
	}
	return nil
}

// listen serves subscriptions/listen.
func (x *exchange) listen(ctx context.Context) (Object, error) {
	server := x.session.server
	filter := x.Params.Object("notifications")
	l := newListener()
	l.ignored = []string{string(mcp.MethodNotificationElicitationComplete)}
	var agreed Object
	for _, change := range listChanges {
		if filter.Bool(change[0]) {
			agreed = agreed.With(change[0], jsonrpc.Bool(true))
		} else {
			l.ignored = append(l.ignored, change[1])
		}
	}
	defer server.attach(l)()
	defer server.unwatchAll(ctx, l)
	uris := slices.DeleteFunc(filter.Array("resourceSubscriptions"), func(uri JSON) bool {
		return server.watch(ctx, l, jsonrpc.Unquote(uri)) != nil
	})
	if len(uris) > 0 {
		agreed = agreed.With("resourceSubscriptions", jsonrpc.Array(uris))
	}
	tag := Object{}.With(mcp.MetaKeySubscriptionID, x.ID).Encode()
	deliver := func(announcement *jsonrpc.Message) {
		x.tell(&jsonrpc.Message{Method: announcement.Method, Params: announcement.Params.With("_meta", tag)})
	}
	deliver(&jsonrpc.Message{Method: mcp.MethodNotificationSubscriptionsAcknowledged, Params: Object{}.With("notifications", agreed.Encode())})
	x.session.forward(ctx, l, deliver)
	return Object{}.With("_meta", tag), nil
}
