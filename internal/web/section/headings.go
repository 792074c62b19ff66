// Package section finds the parts of a long text that a reader wants: by heading, or by some words.
package section

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const maxTitle = 100

// Heading is a line that starts a section.
type Heading struct {
	Level      int
	Title      string // as plain text
	Start, End int    // of its line
}

// Headings returns a Markdown text's headings.
func Headings(text string) (headings []Heading) {
	var code fence
	offset, previous := 0, "" // the line before, if it began a paragraph
	afterBlank := true
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		trimmed := strings.TrimSpace(line)
		title := strings.TrimLeft(line, "#")
		switch level := len(line) - len(title); {
		case code.covers(line):
			trimmed = ""
		case level >= 1 && level <= 6 && strings.HasPrefix(title, " "):
			headings = append(headings, Heading{level, plain(title), start, offset})
			trimmed = ""
		case previous != "" && len(trimmed) >= 3 && (strings.Trim(trimmed, "=") == "" || strings.Trim(trimmed, "-") == ""):
			headings = append(headings, Heading{1 + strings.Count(trimmed[:1], "-"), plain(previous), start - len(previous), offset})
			trimmed = ""
		}
		if previous = ""; afterBlank && trimmed != "" {
			previous = line
		}
		afterBlank = trimmed == ""
	}
	return headings
}

// fence follows the fenced code blocks of a text, line by line.
type fence struct{ opening string }

// covers reports whether the next line is code or one of its fences.
func (f *fence) covers(line string) bool {
	line = strings.TrimLeft(line, " >-.0123456789")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f.opening != ""
	}
	rest := strings.TrimLeft(line, line[:1])
	switch {
	case f.opening == "" && strings.Contains(rest, "`"):
		return false
	case f.opening == "":
		f.opening = line[:len(line)-len(rest)]
	case strings.HasPrefix(line, f.opening) && strings.TrimSpace(rest) == "":
		f.opening = ""
	}
	return true
}

// plain drops a heading's markup.
func plain(title string) string {
	var text []rune
	marks := "*`\\"
	if strings.Contains(title, "](") { // other brackets are a signature's optional arguments
		marks += "[]"
	}
	depth, previous := 0, rune(0) // of parentheses, inside a link's target
	for _, r := range title {
		switch {
		case r == '(' && (depth > 0 || previous == ']'):
			depth++
		case depth > 0:
			if r == ')' {
				depth--
			}
		case !strings.ContainsRune(marks, r):
			text = append(text, r)
		}
		if previous = r; len(text) == maxTitle {
			break
		}
	}
	return strings.TrimSpace(string(text))
}

// Named returns the heading that a fragment names, by its words or by any generator's slug of them.
func Named(headings []Heading, fragment string) (Heading, bool) {
	nth := func(name string, skip int) (Heading, bool) {
		name = letters(name)
		for _, heading := range headings {
			if name != "" && letters(heading.Title) == name {
				if skip--; skip < 0 {
					return heading, true
				}
			}
		}
		return Heading{}, false
	}
	if heading, found := nth(fragment, 0); found {
		return heading, true
	}
	dash := strings.LastIndexByte(fragment, '-') // the second "Usage" is usage-1
	repeat, err := strconv.Atoi(fragment[dash+1:])
	if dash < 0 || err != nil {
		return Heading{}, false
	}
	return nth(fragment[:dash], repeat)
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// Outline lists headings on one line of about size bytes, as many levels deep as fit.
func Outline(headings []Heading, size int) string {
	var titles []string
	for depth := 1; depth <= 6; depth++ {
		var deeper []string
		length := 0
		for _, heading := range headings {
			if heading.Level <= depth && heading.Title != "" {
				deeper = append(deeper, heading.Title)
				length += len(heading.Title) + len(" | ")
			}
		}
		if length > size && len(titles) >= 3 {
			break
		}
		titles = deeper
	}
	if len(titles) < 2 {
		return ""
	}
	for i, title := range titles {
		if size -= len(title) + len(" | "); size < 0 {
			titles = append(slices.Clip(titles[:i]), fmt.Sprintf("and %d more", len(titles)-i))
			break
		}
	}
	return strings.Join(titles, " | ")
}
