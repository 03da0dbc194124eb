// Package spelling decides which labels name one class, alike for training and for scoring.
package spelling

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const longestCode = 2

// Loose drops what people vary when they type a word. Short labels and those with digits are codes, in which
// every sign may count: a and A are different syllables of birdsong, 1-12 and 11-2 different calls.
func Loose(label string) string {
	if len(label) <= longestCode || strings.ContainsAny(label, "0123456789") {
		return label
	}
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimSuffix(strings.ToLower(norm.NFKC.String(label)), "."))
}

// NearPairs yields pairs of labels of which one may be the other mistyped, the earlier label first.
// Comparing all pairs is slow, so it yields nothing if there are more labels than any model has classes.
func NearPairs(labels []string) iter.Seq2[string, string] {
	const mostLabels = 5000
	return func(yield func(string, string) bool) {
		if len(labels) > mostLabels {
			return
		}
		keys := make([][]rune, len(labels))
		for i, label := range labels {
			keys[i] = slices.DeleteFunc([]rune(strings.ToLower(label)), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) })
		}
		for i, key := range keys {
			if at := slices.IndexFunc(keys[i+1:], func(other []rune) bool { return oneTypoApart(key, other) }); at >= 0 && !yield(labels[i], labels[i+1+at]) {
				return
			}
		}
	}
}

// oneTypoApart allows a letter too many, two swapped, or in a longer word a wrong one. It rejects pairs such as cat and
// rat, call1 and call2, or song_a and song_b.
func oneTypoApart(a, b []rune) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	length := len(a)
	if length <= longestCode || len(b) > length+1 {
		return false
	}
	for len(a) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	isEnding := len(a) == 1
	for len(a) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	switch {
	case slices.ContainsFunc(a, unicode.IsDigit) || slices.ContainsFunc(b, unicode.IsDigit):
		return false
	case len(b) == 2:
		return len(a) == 2 && a[0] == b[1] && a[1] == b[0]
	}
	return len(a) == 0 || len(b) == 1 && length >= 5 && !isEnding
}
