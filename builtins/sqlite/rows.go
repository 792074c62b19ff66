package sqlite

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"
	"strconv"
	"unicode/utf8"

	lib "modernc.org/sqlite/lib"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const (
	// maxShownBlob is small because hex tells a model little, at a great cost.
	maxShownBlob = 1024
	// maxShownName is for a column with no alias, which is named by all of its SQL.
	maxShownName = 256
	closingRoom  = len(`],"rowCount":1000000,"truncated":false}`)
)

// table is one page of rows as JSON.
type table struct {
	json      []byte
	room      int
	maxRows   int
	rows      int
	truncated bool
}

func newTable(columns []string, maxRows, budget int) *table {
	t := &table{json: append(make([]byte, 0, 4096), `{"columns":[`...), room: budget - closingRoom, maxRows: maxRows}
	for i, name := range columns {
		if i > 0 {
			t.json = append(t.json, ',')
		}
		t.json = jsonrpc.AppendString(t.json, bridge.Abbreviate(name, maxShownName))
	}
	t.json = append(t.json, `],"rows":[`...)
	return t
}

// add reports whether a row is on the page. Only a row that no page could hold has its long values cut.
func (t *table) add(cells []cell) bool {
	start := len(t.json)
	for longest := t.room; !t.truncated && t.rows < t.maxRows; longest = longest * 3 / 4 {
		var whole bool
		t.json, whole = appendRow(t.json[:start], cells, t.rows > 0, longest, t.room)
		fits := whole && len(t.json) <= t.room
		if fits || t.rows == 0 && longest < minShownValue {
			t.rows++
			return true
		}
		if t.rows > 0 {
			break
		}
	}
	t.json, t.truncated = t.json[:start], true
	return false
}

// minShownValue is where cutting stops, since the tag would be longer than what it saves.
const minShownValue = 40

// appendRow gives up, and is not whole, once the row is certain to pass room.
func appendRow(json []byte, cells []cell, comma bool, longest, room int) (_ []byte, whole bool) {
	if comma {
		json = append(json, ',')
	}
	json = append(json, '[')
	for i := range cells {
		if len(json) > room && longest >= minShownValue {
			return json, false
		}
		if i > 0 {
			json = append(json, ',')
		}
		json = cells[i].append(json, longest)
	}
	return append(json, ']'), true
}

func (t *table) finish() string {
	json := strconv.AppendInt(append(t.json, `],"rowCount":`...), int64(t.rows), 10)
	return string(append(strconv.AppendBool(append(json, `,"truncated":`...), t.truncated), '}'))
}

// append writes a value as stored. What JSON has no form for, or is over longest bytes, is tagged.
func (c *cell) append(json []byte, longest int) []byte {
	switch c.kind {
	case lib.SQLITE_NULL:
		return append(json, "null"...)
	case lib.SQLITE_INTEGER:
		return strconv.AppendInt(json, c.integer, 10)
	case lib.SQLITE_FLOAT:
		return appendReal(json, c.real)
	}
	end := min(len(c.bytes), longest)
	for back := 1; back < utf8.UTFMax && end < len(c.bytes) && end > 0 && !utf8.RuneStart(c.bytes[end]); back++ {
		end--
	}
	shown := c.bytes[:end]
	switch isText := c.kind == lib.SQLITE_TEXT && utf8.Valid(shown); {
	case isText && end == len(c.bytes):
		return jsonrpc.AppendString(json, string(shown))
	case isText:
		json = jsonrpc.AppendString(append(json, `{"text":`...), string(shown))
	default:
		tag := `{"blob":"`
		if c.kind == lib.SQLITE_TEXT {
			tag = `{"textHex":"`
		}
		shown = c.bytes[:min(len(c.bytes), longest/2, maxShownBlob)]
		json = append(hex.AppendEncode(append(json, tag...), shown), '"')
	}
	json = strconv.AppendInt(append(json, `,"bytes":`...), int64(len(c.bytes)), 10)
	if len(shown) < len(c.bytes) {
		json = append(json, `,"cut":true`...)
	}
	return append(json, '}')
}

func appendReal(json []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(json, `{"real":"Infinity"}`...)
	case math.IsInf(value, -1):
		return append(json, `{"real":"-Infinity"}`...)
	case size >= 1e21 || size != 0 && size < 1e-6:
		return strconv.AppendFloat(json, value, 'e', -1, 64)
	}
	start := len(json)
	if json = strconv.AppendFloat(json, value, 'f', -1, 64); bytes.IndexByte(json[start:], '.') < 0 {
		json = append(json, ".0"...) // tells it from an integer
	}
	return json
}

// checksum follows the rows that have been passed.
type checksum struct {
	sum     uint32
	scratch []byte
}

func (s *checksum) add(cells []cell) {
	s.scratch = s.scratch[:0]
	for _, c := range cells {
		s.scratch = binary.AppendUvarint(append(s.scratch, byte(c.kind)), uint64(c.integer)^math.Float64bits(c.real)^uint64(len(c.bytes)))
		s.scratch = append(s.scratch, c.bytes[:min(len(c.bytes), maxShownBlob)]...)
	}
	s.sum = crc32.Update(s.sum, crc32.IEEETable, s.scratch)
}
