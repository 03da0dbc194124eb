package labels

import (
	"strconv"
	"strings"
)

// A Value says how far a label's class is present. The zero Value is [Present].
type Value struct {
	isQualified bool
	fraction    float64 // negative if unknown
}

// The values other than fractions. Unknown teaches neither presence nor absence.
var (
	Present = Value{}
	Absent  = Value{true, 0}
	Unknown = Value{true, -1}
)

// Fraction returns a soft label, from 0, which is [Absent], to 1, which is [Present].
func Fraction(f float64) Value {
	if f >= 1 {
		return Present
	}
	return Value{true, max(f, 0)}
}

// Fraction returns the value as a number from 0 to 1, unless it is [Unknown].
func (v Value) Fraction() (f float64, isKnown bool) {
	if v == Present {
		return 1, true
	}
	return max(v.fraction, 0), v != Unknown
}

// IsHeard reports whether the class is present at all.
func (v Value) IsHeard() bool { return v == Present || v.fraction > 0 }

// String gives 1, 0, a fraction, or ? for [Unknown].
func (v Value) String() string {
	if f, isKnown := v.Fraction(); isKnown {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return "?"
}

// valueWords are the words that tables use for values, folded.
var valueWords = map[string]Value{
	"present": Present, "pos": Present, "positive": Present, "true": Present, "yes": Present, "y": Present, "x": Present,
	"tp": Present, "truepositive": Present, "correct": Present, "confirmed": Present, "accepted": Present,
	"absent": Absent, "notpresent": Absent, "neg": Absent, "negative": Absent, "false": Absent, "no": Absent, "n": Absent,
	"fp": Absent, "falsepositive": Absent, "incorrect": Absent, "wrong": Absent, "rejected": Absent,
	"unk": Unknown, "unknown": Unknown, "uncertain": Unknown, "unsure": Unknown, "maybe": Unknown,
	"notvalidated": Unknown, "unverified": Unknown, "unreviewed": Unknown,
}

// statementWords are the value words that speak of a label whatever their column is called. Yes and no may answer anything.
var statementWords = strings.Fields("pos neg unk positive negative present notpresent absent tp fp truepositive falsepositive incorrect wrong rejected")

func parseValue(cell string) (v Value, ok bool) {
	if f, ok := parseTime(cell); ok && !strings.ContainsAny(cell, "#:") {
		return Fraction(f), f >= 0 && f <= 1
	}
	if cell == "?" || len(cell) > len("(not validated)") {
		return Unknown, cell == "?"
	}
	v, ok = valueWords[fold(cell)]
	return v, ok
}
