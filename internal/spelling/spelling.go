// Package spelling decides which labels name one class, alike for training and for scoring.
package spelling

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Loose drops what people vary when they type a word. Short labels and those with digits are codes, in which
// every sign may count: a and A are different syllables of birdsong, 1-12 and 11-2 different calls.
func Loose(label string) string {
	const longestCode = 2
	if len(label) <= longestCode || strings.ContainsAny(label, "0123456789") {
		return label
	}
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimSuffix(strings.ToLower(norm.NFKC.String(label)), "."))
}
