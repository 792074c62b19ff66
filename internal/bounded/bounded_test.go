package bounded

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

func TestReadAllTakesJustItsLimit(t *testing.T) {
	data, err := ReadAll(bytes.NewReader(make([]byte, 1<<20)), "it", 1<<20)
	if len(data) != 1<<20 || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(data), err)
	}
	if _, err := ReadAll(bytes.NewReader(make([]byte, 1<<20+1)), "it", 1<<20); fmt.Sprint(err) != "it is over the limit of 1 MiB" {
		t.Errorf("past the limit: %v", err)
	}
}

func TestCheckJSONCountsOnlyStructure(t *testing.T) {
	for text, refused := range map[string]bool{
		`[[1,2],3]`: false, `[[1,2],3,4]`: true, `[[[]]]`: true,
		`["[[[,,,\"[[["]`: false, "[ // [[[,,,\n /* [[[ */ ]": false, `"\`: false, `/*`: false,
		`/*"*/ [[[`: true, "[[ // ]]\n [": true, `["//", [[`: true, `/*/ " */ [[[`: true,
	} {
		if err := CheckJSON([]byte(text), 4, 2); errors.Is(err, ErrTooLarge) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}
