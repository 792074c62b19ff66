package bridge

import (
	"encoding"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// shape is the flat part of JSON Schema that every host understands. It is all
// that an argument struct can express, and all that mending needs to know.
type shape struct {
	kind        string // a JSON Schema type, or "" for any
	description string
	items       *shape
	fields      []field
	closed      bool // refuses members that are not fields
	enum        []string
	min, max    JSON
	fallback    JSON // the default
}

type field struct {
	name     string
	required bool
	sizeOnly bool // in the audit log
	*shape
}

func (s *shape) field(name string) *field {
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return &s.fields[i]
	}
	return nil
}

// shapeOfType describes t. Where a struct contains itself, the inner one is any object.
func shapeOfType(t reflect.Type, enclosing []reflect.Type) *shape {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return shapeOfType(t.Elem(), enclosing)
	case kind == reflect.Interface, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && t.Name() != "":
		return &shape{} // any, or raw JSON
	case kind == reflect.String, t == reflect.TypeFor[[]byte](),
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &shape{kind: "string"}
	case kind == reflect.Bool:
		return &shape{kind: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return &shape{kind: "integer"}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &shape{kind: "number"}
	case kind == reflect.Slice, kind == reflect.Array:
		return &shape{kind: "array", items: shapeOfType(t.Elem(), enclosing)}
	case kind == reflect.Struct && !slices.Contains(enclosing, t):
		return &shape{kind: "object", closed: true, fields: fieldsOfStruct(t, append(enclosing, t))}
	}
	return &shape{kind: "object"}
}

func fieldsOfStruct(t reflect.Type, enclosing []reflect.Type) []field {
	var fields []field
	for member := range t.Fields() {
		name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
		switch {
		case member.Type == reflect.TypeFor[Paged]():
			fields = append(fields, field{name: cursorArgument, shape: cursorShape})
		case member.Anonymous && name == "":
			fields = append(fields, shapeOfType(member.Type, enclosing).fields...)
		case member.IsExported() && name != "-":
			if name == "" {
				name = member.Name
			}
			s := shapeOfType(member.Type, enclosing)
			s.readTags(member.Tag)
			fields = append(fields, field{
				name: name, shape: s,
				required: !strings.Contains(options, "omit") && s.fallback == nil,
				sizeOnly: member.Tag.Get("audit") == "size",
			})
		}
	}
	return fields
}

func (s *shape) readTags(tag reflect.StructTag) {
	literal := func(key string) JSON {
		switch text, ok := tag.Lookup(key); {
		case !ok:
			return nil
		case s.kind == "string":
			return jsonrpc.String(text)
		default:
			return JSON(text)
		}
	}
	s.description = tag.Get("desc")
	s.fallback = literal("default")
	if s.kind == "integer" || s.kind == "number" {
		s.min, s.max = literal("min"), literal("max")
	}
	if choices := tag.Get("enum"); choices != "" {
		s.enum = strings.Split(choices, ",")
	}
}

// schema returns the shape as JSON Schema. It omits additionalProperties, which
// some model providers refuse, and which the call path enforces anyway.
func (s *shape) schema() Object {
	var schema Object
	if s.kind != "" {
		schema = schema.With("type", jsonrpc.String(s.kind))
	}
	if s.description != "" {
		schema = schema.With("description", jsonrpc.String(s.description))
	}
	if s.enum != nil {
		schema = schema.With("enum", stringArray(s.enum))
	}
	if s.items != nil {
		schema = schema.With("items", s.items.schema().Encode())
	}
	if s.closed {
		var properties Object
		var required []string
		for _, f := range s.fields {
			properties = append(properties, jsonrpc.Member{Name: f.name, Value: f.schema().Encode()})
			if f.required {
				required = append(required, f.name)
			}
		}
		schema = schema.With("properties", properties.Encode())
		if required != nil {
			schema = schema.With("required", stringArray(required))
		}
	}
	return schema.With("minimum", s.min).With("maximum", s.max).With("default", s.fallback)
}

func stringArray(texts []string) JSON {
	items := make([]JSON, len(texts))
	for i, text := range texts {
		items[i] = jsonrpc.String(text)
	}
	return jsonrpc.Array(items)
}

// maxShapeDepth bounds how far into someone else's schema arguments are mended.
const maxShapeDepth = 16

// shapeOfSchema keeps what is needed to mend arguments for any JSON Schema.
// Whatever it does not understand is of any kind, and so is left as it came.
func shapeOfSchema(schema Object, depth int) *shape {
	s := &shape{kind: schema.Text("type")}
	if depth > maxShapeDepth || schema.Bool("nullable") {
		return &shape{}
	}
	if items := schema.Object("items"); items != nil && schema.Get("prefixItems") == nil {
		s.items = shapeOfSchema(items, depth+1)
	}
	required := schema.Array("required")
	for _, property := range schema.Object("properties") {
		inner, _ := jsonrpc.ParseObject(property.Value)
		s.fields = append(s.fields, field{
			name:     property.Name,
			required: slices.ContainsFunc(required, func(name JSON) bool { return jsonrpc.Unquote(name) == property.Name }),
			shape:    shapeOfSchema(inner, depth+1),
		})
	}
	s.closed = schema.Get("additionalProperties").Kind() == 'f' && schema.Get("patternProperties") == nil
	return s
}
