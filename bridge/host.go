package bridge

import (
	"context"
	"errors"
	"reflect"
	"strings"
)

// ErrCannotAsk is the error for a question that the host cannot answer.
var ErrCannotAsk = errors.New("the host cannot be asked")

// Host is whoever waits for a call. Its methods are safe for concurrent use.
type Host interface {
	// Progress reports how far the call is, if the host wants to know.
	Progress(Progress)
	// Log passes on the params of a log notification, if the host wants its level.
	Log(params Object)
	// Capabilities returns what the host declared that it can do.
	Capabilities() Object
	// Ask puts an elicitation, sampling or roots request to the host and waits
	// for its result, however the host's revision carries the two.
	Ask(ctx context.Context, method string, params Object) (Object, error)
}

// Progress is one report on a running call.
type Progress struct {
	// Done must grow from report to report; if it is left zero, reports are counted.
	Done    float64 `json:"progress"`
	Total   float64 `json:"total,omitzero"`
	Message string  `json:"message,omitempty"`
}

// Origin is the part of a host's request that only a gateway needs.
type Origin struct {
	// Params are the request's, as sent.
	Params Object
	// Retries is true if the host can be given an input_required result as it
	// is. Its retry then has requestState and inputResponses among the Params.
	Retries bool
}

// Answerable keeps those of a host's capabilities that say what it can be asked.
func Answerable(capabilities Object) Object {
	return capabilities.Only("elicitation", "sampling", "roots")
}

// canAnswer reports whether a host with these capabilities takes such a request.
func canAnswer(capabilities Object, method string, params Object) bool {
	name, _, _ := strings.Cut(method, "/")
	declared := capabilities.Object(name)
	if declared == nil || name != "elicitation" {
		return declared != nil
	}
	if params.Text("mode") == "url" {
		return declared.Get("url") != nil
	}
	return declared.Get("form") != nil || declared.Get("url") == nil
}

// SameHost reports whether two calls are known to come from one client.
func SameHost(a, b Host) bool {
	first, isFirst := a.(*exchange)
	second, isSecond := b.(*exchange)
	return (isFirst && isSecond && first.session == second.session) || (reflect.ValueOf(a).Comparable() && a == b)
}

type absentHost struct{}

func (absentHost) Progress(Progress)    {}
func (absentHost) Log(Object)           {}
func (absentHost) Capabilities() Object { return nil }

func (absentHost) Ask(context.Context, string, Object) (Object, error) { return nil, ErrCannotAsk }
