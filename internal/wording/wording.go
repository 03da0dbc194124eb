// Package wording puts counts and users' names into messages.
package wording

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Plural gives a regular noun the form that follows the number n.
func Plural(n int, noun string) string {
	switch {
	case n == 1:
		return noun
	case strings.HasSuffix(noun, "s"):
		return noun + "es"
	}
	return noun + "s"
}

// Count is a number with its noun: 1 class, 2 classes.
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(n, noun) }

// Printable keeps a user's text from sending control codes to a terminal or breaking a table.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// List joins names by commas. It quotes those that have one, as many of AudioSet's classes do.
func List(names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		if strings.Contains(name, ",") {
			items[i] = strconv.Quote(name)
		} else {
			items[i] = Printable(name)
		}
	}
	return strings.Join(items, ", ")
}

// Abridge lists as many names as a message has room for.
func Abridge(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", List(names[:shown]), len(names)-shown)
	}
	return List(names)
}

// Duration gives a time in the unit that suits it.
func Duration(seconds float64) string {
	switch {
	case seconds >= 2*3600:
		return fmt.Sprintf("%.1f h", seconds/3600)
	case seconds >= 2*60:
		return fmt.Sprintf("%.1f min", seconds/60)
	}
	return fmt.Sprintf("%.1f s", seconds)
}
