package bounded

import (
	"bytes"
	"fmt"
)

// MaxDepth is as deep as JSON decoders go.
const MaxDepth = 10000

// CheckJSON refuses text that would cost a parser many times its size, as
// nothing but brackets or commas does. It skips comments, and judges no syntax.
func CheckJSON(text []byte, maxValues, maxDepth int) error {
	depth, values := 0, 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; rest[0] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '/':
			i += commentLength(rest)
		case '[', '{':
			depth, values = depth+1, values+1
		case ',':
			values++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		if values > maxValues {
			return fmt.Errorf("%w of %d values", ErrTooLarge, maxValues)
		}
		if depth > maxDepth {
			return fmt.Errorf("%w of %d levels of nesting", ErrTooLarge, maxDepth)
		}
	}
	return nil
}

// commentLength returns how many bytes after text's first belong to the comment that it starts, if any.
func commentLength(text []byte) int {
	for _, marks := range [][2]string{{"//", "\n"}, {"/*", "*/"}} {
		if inner, opens := bytes.CutPrefix(text, []byte(marks[0])); opens {
			_, after, _ := bytes.Cut(inner, []byte(marks[1]))
			return len(text) - len(after) - 1
		}
	}
	return 0
}
