// Package rank orders short documents by how well they match some words, with BM25.
package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The usual BM25 constants, and what a word in a title counts for.
const (
	saturation   = 1.2
	lengthWeight = 0.75
	titleWeight  = 3
	maxTerms     = 32
)

// Best returns the items that match any word of the query, best first.
func Best[T any](query string, items []T, describe func(T) (title, body string)) []T {
	terms := slices.Compact(slices.Sorted(slices.Values(words(query))))
	terms = terms[:min(len(terms), maxTerms)]
	type scored struct {
		item          T
		counts        []float64
		length, score float64
	}
	var matches []scored
	holders, totalLength := make([]float64, len(terms)), 0.0
	for _, item := range items {
		title, body := describe(item)
		candidate := scored{item: item, counts: make([]float64, len(terms))}
		for weight, text := range map[float64]string{titleWeight: title, 1: body} {
			for _, word := range words(text) {
				candidate.length++
				if i, found := slices.BinarySearch(terms, word); found {
					candidate.counts[i] += weight
				}
			}
		}
		totalLength += candidate.length
		for i, count := range candidate.counts {
			holders[i] += min(count, 1)
		}
		if slices.ContainsFunc(candidate.counts, func(count float64) bool { return count > 0 }) {
			matches = append(matches, candidate)
		}
	}
	total := float64(len(items))
	for m := range matches {
		damping := saturation * (1 - lengthWeight + lengthWeight*matches[m].length*total/totalLength)
		for i, count := range matches[m].counts {
			matches[m].score += math.Log(1+(total-holders[i]+0.5)/(holders[i]+0.5)) * count / (count + damping)
		}
	}
	slices.SortStableFunc(matches, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	best := make([]T, len(matches))
	for i, match := range matches {
		best[i] = match.item
	}
	return best
}

// words splits text at punctuation and inside camelCase, in lower case and without a plural s.
func words(text string) (found []string) {
	start, previous := 0, ' '
	cut := func(end int) {
		if word := strings.ToLower(text[start:end]); len(word) > 3 {
			found = append(found, strings.TrimSuffix(word, "s"))
		} else if word != "" {
			found = append(found, word)
		}
		start = end
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for i, r := range text + " " {
		switch {
		case !inWord(previous):
			start = i
		case !inWord(r), unicode.IsUpper(r) && unicode.IsLower(previous), unicode.Is(unicode.Han, previous):
			cut(i)
		}
		previous = r
	}
	return found
}
