package labels

import (
	"strings"
	"unicode"
)

// looksLikeFormula ignores leading apostrophes, so that GuardText can always be undone.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != "" && strings.ContainsRune("=+-@", rune(text[0]))
}

// GuardText puts an apostrophe before text that a spreadsheet would run. A tab-separated table keeps a plain name that
// starts with a hyphen: DESED has many, other tools match them letter for letter, and without operators they cannot call a function.
func GuardText(text string, separator rune) string {
	if !looksLikeFormula(text) || separator == '\t' && text[0] == '-' && !strings.ContainsFunc(text, isOperator) {
		return text
	}
	return "'" + text
}

func isOperator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./ ", r)
}

// cleanText undoes GuardText and removes surrounding space.
func cleanText(cell string) string {
	cell = strings.TrimSpace(cell)
	if looksLikeFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}
