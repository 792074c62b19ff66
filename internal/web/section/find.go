package section

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/rank"
)

const (
	// weakShare is the share of the best score below which a passage is not worth its tokens.
	weakShare = 0.45
)

// Found is the answer to a search within a text.
type Found struct {
	Text string

	shown, matching, all int // passages
	shownBytes, allBytes int
	isQueryCut           bool
}

// Summary says what was left out.
func (f Found) Summary() string {
	if f.shown == 0 && f.isQueryCut {
		return fmt.Sprintf("none of the %d sections has any of the first %d words, which are all that count; try fewer", f.all, rank.MaxTerms)
	}
	if f.shown == 0 {
		return fmt.Sprintf("none of the %d sections has those words; try others, or leave find out", f.all)
	}
	return fmt.Sprintf("the best %d of %d sections, best first; left out are %d weaker matches and %d bytes in all, which a call without find gives",
		f.shown, f.all, f.matching-f.shown, f.allBytes-f.shownBytes)
}

// Find returns about size bytes of the passages that best match the query, each under its heading path.
func Find(text string, headings []Heading, query string, size int) Found {
	passages := split(text, headings, max(size/5, 100))
	phrase := strings.ToLower(strings.Trim(query, `"' ?`))
	terms := termsOf(phrase)
	score(text, passages, phrase, terms[:min(len(terms), rank.MaxTerms)])
	found := Found{all: len(passages), allBytes: len(text), isQueryCut: len(terms) > rank.MaxTerms}
	passages = slices.DeleteFunc(passages, func(p passage) bool { return p.score == 0 })
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.score, a.score) })
	found.matching = len(passages)

	var shown []string
	for _, p := range passages {
		written := p.write(text)
		if size -= len(written); len(shown) > 0 && (size < 0 || p.score < weakShare*passages[0].score) {
			break
		}
		shown = append(shown, written)
		found.shownBytes += p.end - p.start
	}
	found.Text, found.shown = strings.Join(shown, "\n\n"), len(shown)
	return found
}

func (p *passage) write(text string) string {
	label := "## " + strings.Join(p.path, " > ")
	if len(p.path) == 0 {
		label = fmt.Sprintf("[from line %d]", 1+strings.Count(text[:p.start], "\n"))
	}
	body := strings.Trim(p.before+text[p.start:p.end], "\r\n")
	return strings.TrimSpace(label + "\n\n" + body + "\n" + p.after)
}

// score ranks passages by BM25. Words count for more in a title or leading term, and when they all occur.
func score(text string, passages []passage, phrase string, terms []term) {
	bare := letters(phrase)
	documents := make([]rank.Document, len(passages))
	bonuses := make([]float64, len(passages))
	for i, p := range passages {
		body, title, parents := withoutTargets(strings.ToLower(text[p.start:p.end])), "", ""
		if last := len(p.path) - 1; last >= 0 {
			title, parents = strings.ToLower(p.path[last]), strings.ToLower(strings.Join(p.path[:last], " "))
		}
		lead, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
		if !isTerm(lead) {
			lead = ""
		}
		counts, present := make([]float64, len(terms)), 0.0
		for j, t := range terms {
			if own := t.count(body) + 4*t.count(title) + 4*t.count(lead); own > 0 {
				counts[j] = own + t.count(parents)
			} else if t.count(parents) > 0 {
				counts[j] = 0.3
			}
			if counts[j] > 0 {
				present++
			}
		}
		documents[i] = rank.Document{Counts: counts, Length: p.end - p.start}
		switch {
		case title != "" && letters(title) == bare:
			bonuses[i] = 1
		case strings.Contains(title, phrase), strings.Contains(lead, phrase):
			bonuses[i] = 0.6
		case strings.Contains(body, phrase):
			bonuses[i] = 0.3
		}
		bonuses[i] = (1 + bonuses[i]) * (1 + present/float64(len(terms)))
	}
	for i, score := range rank.Scores(documents) {
		passages[i].score = score * bonuses[i]
	}
}

// withoutTargets drops link targets, whose words no reader sees.
func withoutTargets(text string) string {
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(text, "](")
		if !found && kept.Len() == 0 {
			return text
		}
		kept.WriteString(before)
		if !found {
			return kept.String()
		}
		kept.WriteByte(' ')
		text = after[max(strings.IndexAny(after, ") \n"), 0):]
	}
}

// term is a word of the query.
type term struct {
	word, stem string
	anywhere   bool // it has no word boundaries to respect
}

func termsOf(query string) (terms []term) {
	const filler = " a an and are can do does for how i in is it of on or the to what when where which why with "
	words := strings.FieldsFunc(query, func(r rune) bool { return !isWordRune(r) })
	if telling := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(filler, " "+word+" ") }); len(telling) > 0 {
		words = telling
	}
	for _, word := range words {
		runes := []rune(word)
		if !slices.ContainsFunc(runes, isUnspaced) {
			terms = append(terms, term{word: word, stem: stem(word)})
			continue
		}
		for i := range max(len(runes)-1, 1) { // pairs stand in for words where a script has no spaces
			pair := string(runes[i:min(i+2, len(runes))])
			terms = append(terms, term{pair, pair, true})
		}
	}
	for name := range strings.FieldsSeq(query) {
		if name = strings.TrimFunc(name, func(r rune) bool { return !isWordRune(r) }); strings.ContainsAny(name, "_.:-") {
			terms = append(terms, term{word: name, stem: name}) // an identifier, besides its parts
		}
	}
	if len(terms) == 0 { // an operator, say
		return []term{{query, query, true}}
	}
	return terms
}

func stem(word string) string {
	for _, ending := range []string{"ations", "ation", "ely", "ly", "ing", "ies", "ed", "es", "s", "e", "y"} {
		if root, found := strings.CutSuffix(word, ending); found && len(root) >= 4 {
			return root
		}
	}
	return word
}

// count counts the word in text; other forms of it, and longer names that hold it, count for less.
func (t term) count(text string) (count float64) {
	for offset := 0; t.stem != ""; {
		distance := strings.Index(text[offset:], t.stem)
		if distance < 0 {
			break
		}
		start := offset + distance
		offset = start + len(t.stem)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		rest, isWhole := strings.CutPrefix(text[start:], t.word)
		after, _ := utf8.DecodeRuneInString(rest)
		switch startsWord := !continuesWord(before); {
		case t.anywhere, startsWord && isWhole && !continuesWord(after):
			count++
		case len(t.stem) < 4 || t.stem[0] <= '9':
		case startsWord:
			count += 0.5
		default:
			count += 0.15
		}
	}
	return count
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func continuesWord(r rune) bool { return isWordRune(r) && !isUnspaced(r) }

func isUnspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer)
}
