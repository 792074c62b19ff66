package jsonrpc

import (
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    Value  `json:"data,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Message is a request, a notification (no ID) or a response (no Method).
type Message struct {
	ID     Value
	Method string
	Params Object
	Result Object
	Error  *Error
}

// IsRequest reports whether the message expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Parse reads one message, which then points into data. With an error comes
// whatever was understood, so that the reply can carry the request's ID.
func Parse(data []byte) (*Message, *Error) {
	message := new(Message)
	envelope := make(Object, 0, 4)
	err := scan(data, func(s *scanner) error {
		return s.members(func(name string) (err error) {
			switch isObject := s.PeekKind() == '{'; {
			case name == "params" && isObject:
				message.Params, err = s.object()
			case name == "result" && isObject:
				message.Result, err = s.object()
			default:
				var value Value
				value, err = s.value()
				envelope = append(envelope, Member{name, value})
			}
			return err
		})
	})
	if err == nil {
		return message, message.readEnvelope(envelope)
	}
	if value := Value(data); value.Kind() != '{' && value.IsValid(lenient) {
		return new(Message), Errorf(mcp.INVALID_REQUEST, "a JSON-RPC message is an object")
	}
	return new(Message), Errorf(mcp.PARSE_ERROR, "parse error: %v", err)
}

func (m *Message) readEnvelope(envelope Object) *Error {
	id := envelope.Get("id")
	if id.Kind() == '"' || id.Kind() == '0' {
		m.ID = id
	}
	m.Method = envelope.Text("method")
	switch params := envelope.Get("params"); {
	case envelope.Text("jsonrpc") != mcp.JSONRPC_VERSION:
		return Errorf(mcp.INVALID_REQUEST, `"jsonrpc" must be "2.0"`)
	case envelope.Get("method") == nil && envelope.Get("error").Kind() == '{':
		m.Error = new(Error)
		if err := Unmarshal(envelope.Get("error"), m.Error); err != nil {
			m.Error = Errorf(mcp.INTERNAL_ERROR, "malformed error: %s", envelope.Get("error"))
		}
	case envelope.Get("method") == nil && (m.Result != nil || envelope.Get("result") != nil):
	case m.Method == "":
		return Errorf(mcp.INVALID_REQUEST, `"method" must be a string`)
	case id != nil && m.ID == nil:
		return Errorf(mcp.INVALID_REQUEST, `"id" must be a string or a number`)
	case params.Kind() == '[':
		return Errorf(mcp.INVALID_PARAMS, `"params" must be an object`)
	case params != nil && params.Kind() != 'n':
		return Errorf(mcp.INVALID_REQUEST, `"params" must be an object`)
	}
	return nil
}

// Append appends the message as JSON on one line, with no line ending.
func (m *Message) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	switch {
	case m.ID != nil:
		dst = append(append(dst, `,"id":`...), m.ID...)
	case m.Method == "":
		dst = append(dst, `,"id":null`...)
	}
	switch {
	case m.Method != "":
		dst = AppendString(append(dst, `,"method":`...), m.Method)
		if m.Params != nil {
			dst = m.Params.appendTo(append(dst, `,"params":`...))
		}
	case m.Error != nil:
		dst = append(append(dst, `,"error":`...), MustMarshal(m.Error)...)
	default:
		dst = m.Result.appendTo(append(dst, `,"result":`...))
	}
	blankLineBreaks(dst[start:])
	return append(dst, '}')
}
