package sqlite

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// bind gives the statement as many values as it has placeholders, and returns the rest.
func (s *statement) bind(params []bridge.JSON) (rest []bridge.JSON, err error) {
	wanted := int(lib.Xsqlite3_bind_parameter_count(s.tls, s.handle))
	if wanted > len(params) {
		return nil, fmt.Errorf("the statement takes %d from params, which has %d for it", wanted, len(params))
	}
	for i, param := range params[:wanted] {
		if err := s.bindValue(int32(i+1), param); err != nil {
			return nil, fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	return params[wanted:], nil
}

func mustBeUsedUp(rest []bridge.JSON) error {
	if len(rest) > 0 {
		return fmt.Errorf("params has %d more than the SQL has ? placeholders", len(rest))
	}
	return nil
}

func (s *statement) bindValue(index int32, value bridge.JSON) error {
	switch value.Kind() {
	case 'n':
		return s.check(lib.Xsqlite3_bind_null(s.tls, s.handle, index))
	case 't', 'f':
		return s.check(lib.Xsqlite3_bind_int(s.tls, s.handle, index, libc.Bool32(value.Kind() == 't')))
	case '"':
		return s.bindBytes(index, jsonrpc.Unquote(value), lib.Xsqlite3_bind_text)
	case '0':
		return s.bindNumber(index, string(value))
	}
	tagged, _ := jsonrpc.ParseObject(value)
	if tagged.Bool("cut") {
		return errors.New("this value was cut, and is not the one that is stored")
	}
	if blob, err := hex.DecodeString(tagged.Text("blob")); err == nil && tagged.Get("blob").Kind() == '"' {
		return s.bindBytes(index, string(blob), lib.Xsqlite3_bind_blob)
	}
	return errors.New(`give a string, number, boolean, null or {"blob":"HEX"}; JSON goes in a string`)
}

func (s *statement) bindNumber(index int32, number string) error {
	if strings.ContainsAny(number, ".eE") {
		float, _ := strconv.ParseFloat(number, 64) // too large is infinite, as in SQL
		return s.check(lib.Xsqlite3_bind_double(s.tls, s.handle, index, float))
	}
	integer, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return errors.New("the integer does not fit 64 bits; pass it as a string, or end it with .0 to round it")
	}
	return s.check(lib.Xsqlite3_bind_int64(s.tls, s.handle, index, integer))
}

func (s *statement) bindBytes(index int32, value string, bind func(*libc.TLS, uintptr, int32, uintptr, int32, uintptr) int32) error {
	const transient = ^uintptr(0) // has SQLite take a copy
	data, err := libc.CString(value)
	if err != nil {
		return err
	}
	defer libc.Xfree(s.tls, data)
	return s.check(bind(s.tls, s.handle, index, data, int32(len(value)), transient))
}
