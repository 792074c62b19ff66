// Package rank orders short documents by how well they match some words, with BM25.
package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// MaxTerms is how many words of a query count.
const MaxTerms = 32

// The BM25 constants, and what a word in a title counts for.
const (
	saturation   = 1.2
	lengthWeight = 0.5
	titleWeight  = 3
)

// Document is what BM25 needs to know of a text.
type Document struct {
	Counts []float64 // for each term of the query; a weak match counts for less than 1
	Length int       // in any one unit
}

// Scores returns each document's BM25 score, which is 0 if it has none of the terms.
func Scores(documents []Document) []float64 {
	if len(documents) == 0 {
		return nil
	}
	holders, totalLength := make([]float64, len(documents[0].Counts)), 0
	for _, document := range documents {
		totalLength += document.Length
		for term, count := range document.Counts {
			holders[term] += min(count, 1)
		}
	}
	scores, total := make([]float64, len(documents)), float64(len(documents))
	for i, document := range documents {
		damping := saturation * (1 - lengthWeight + lengthWeight*float64(document.Length)*total/float64(max(totalLength, 1)))
		for term, count := range document.Counts {
			if count > 0 {
				scores[i] += math.Log(1+(total-holders[term]+0.5)/(holders[term]+0.5)) * count / (count + damping)
			}
		}
	}
	return scores
}

// Best returns the items that match any word of the query, best first.
func Best[T any](query string, items []T, describe func(T) (title, body string)) []T {
	terms := slices.Compact(slices.Sorted(slices.Values(words(query))))
	terms = terms[:min(len(terms), MaxTerms)]
	documents := make([]Document, len(items))
	for i, item := range items {
		title, body := describe(item)
		documents[i].Counts = make([]float64, len(terms))
		for weight, text := range map[float64]string{titleWeight: title, 1: body} {
			for _, word := range words(text) {
				documents[i].Length++
				if term, found := slices.BinarySearch(terms, word); found {
					documents[i].Counts[term] += weight
				}
			}
		}
	}
	scores := Scores(documents)
	var order []int
	for i, score := range scores {
		if score > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	best := make([]T, len(order))
	for place, i := range order {
		best[place] = items[i]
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
