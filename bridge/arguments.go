package bridge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Gemini CLI adds this argument to calls for its own scheduling.
const geminiSchedulingArgument = "wait_for_previous"

// maxFaults keeps the refusal of a long array short.
const maxFaults = 5

// mender fixes the unambiguous slips that models make, and notes what remains wrong.
type mender struct{ faults []string }

func (m *mender) fault(format string, args ...any) {
	if len(m.faults) < maxFaults {
		m.faults = append(m.faults, fmt.Sprintf(format, args...))
	}
}

func (m *mender) object(s *shape, given Object, prefix string) Object {
	mended := make(Object, 0, len(given))
	for _, member := range given {
		switch f := s.field(member.Name); {
		case f == nil && prefix == "" && member.Name == geminiSchedulingArgument:
			continue
		case f == nil && s.closed:
			m.fault("unknown argument %q (%s)", prefix+member.Name, s.validNames())
		case f == nil:
		case member.Value.Kind() == 'n' && !f.required && f.kind != "" && f.kind != "null":
			continue
		case string(member.Value) == `""` && !f.required && f.enum != nil:
			continue
		default:
			member.Value = m.value(f.shape, member.Value, prefix+member.Name)
		}
		mended = append(mended, member)
	}
	for _, f := range s.fields {
		if mended.Get(f.name) != nil {
			continue
		}
		if f.required {
			m.fault("%q is required", prefix+f.name)
		}
		mended = mended.With(f.name, f.fallback)
	}
	return mended
}

func (s *shape) validNames() string {
	if len(s.fields) == 0 {
		return "this tool takes none"
	}
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.name
	}
	return "valid: " + strings.Join(names, ", ")
}

func (m *mender) value(s *shape, given JSON, path string) JSON {
	value, ok := coerce(s.kind, given)
	switch {
	case !ok:
		m.fault("%q must be of type %s, not %s", path, s.kind, Abbreviate(string(given), 40))
		return given
	case s.kind == "object" && (s.closed || s.fields != nil):
		members, err := jsonrpc.ParseObject(value)
		if err != nil {
			m.fault("%q: %v", path, err)
			return value
		}
		return m.object(s, members, path+".").Encode()
	case s.kind == "array" && s.items != nil && s.items.kind != "":
		items, err := jsonrpc.ParseArray(value)
		if err != nil {
			m.fault("%q: %v", path, err)
			return value
		}
		for i, item := range items {
			items[i] = m.value(s.items, item, path+"["+strconv.Itoa(i)+"]")
		}
		return jsonrpc.Array(items)
	case s.enum != nil && !slices.Contains(s.enum, cmp.Or(jsonrpc.Unquote(value), string(value))):
		m.fault("%q must be one of %s", path, strings.Join(s.enum, ", "))
	case s.min != nil && number(value) < number(s.min):
		m.fault("%q must be at least %s", path, s.min)
	case s.max != nil && number(value) > number(s.max):
		m.fault("%q must be at most %s", path, s.max)
	}
	return value
}

// coerce returns value as the given kind, if it is that or a string that spells it.
func coerce(kind string, value JSON) (JSON, bool) {
	if value.Kind() == '"' && kind != "string" && kind != "" {
		if value = JSON(strings.TrimSpace(jsonrpc.Unquote(value))); !value.IsValid() {
			return nil, false
		}
	}
	switch got := value.Kind(); kind {
	case "string":
		return value, got == '"'
	case "boolean":
		return value, got == 't' || got == 'f'
	case "number":
		return value, got == '0'
	case "integer":
		if got != '0' || !strings.ContainsAny(string(value), ".eE") {
			return value, got == '0'
		}
		whole := number(value) // 5.0 or 1e3
		return strconv.AppendInt(nil, int64(whole), 10), whole == math.Trunc(whole) && math.Abs(whole) < 1<<53
	case "array":
		return value, got == '['
	case "object":
		return value, got == '{'
	}
	return value, true
}

func number(value JSON) float64 {
	n, _ := strconv.ParseFloat(string(value), 64)
	return n
}

// arguments mends and validates what a caller sent.
func (e *entry) arguments(given JSON) (Object, error) {
	var members Object
	if given != nil && given.Kind() != 'n' {
		object, _ := coerce("object", given)
		var err error
		if members, err = jsonrpc.ParseObject(object); err != nil {
			return nil, fmt.Errorf("the arguments must be a JSON object (%s): %w", e.argumentShape().validNames(), err)
		}
	}
	var m mender
	members = m.object(e.argumentShape(), members, "")
	switch {
	case e.Mounted != nil:
	case m.faults != nil:
		return members, fmt.Errorf("invalid arguments: %s", strings.Join(m.faults, "; "))
	case e.validator != nil:
		if err := e.validator.Validate(members.Encode()); err != nil {
			return members, fmt.Errorf("invalid arguments: %w", err)
		}
	}
	return members, nil
}
