package labels

import (
	"errors"
	"strconv"
	"strings"
)

var errNoHeader = errors.New("there is no header")

// settleBare reads a table without a header by the order of its numbers and words.
func (t *table) settleBare() error {
	numbers, words := t.free((*column).isNumbers), t.free((*column).isWords)
	if t.roles[onsetRole] == nil && numbers != nil && !t.isRuledOut(onsetRole) {
		if !t.settleBareTimes(numbers, words) {
			return t.bareDoubt(numbers, words)
		}
	} else if t.roles[onsetRole] != nil && t.roles[durationRole] == nil {
		t.take(offsetRole, numbers...)
	}
	if after := filter(words, func(c *column) bool { return c.at > t.position(onsetRole) }); after != nil {
		words = after
	}
	if t.roles[classRole] == nil && len(words) > 1 && (t.roles[fileRole] == nil || t.roles[onsetRole] == nil) && !t.isRuledOut(classRole) {
		return t.faultf("%w, and any of %q could hold the classes: add a header, or name the right one, as in %s",
			errNoHeader, namesOf(words), t.setting("class="+strconv.Itoa(words[0].at+1)))
	}
	t.IsClassGuessed = t.roles[classRole] == nil
	t.take(classRole, words...)
	return nil
}

func (t *table) settleBareTimes(numbers, words []*column) bool {
	if last := numbers[len(numbers)-1]; len(numbers) == 3 && words != nil && last.at > words[0].at && numbers[1].at < words[0].at && (last.isValues() || last.isDecimal()) {
		t.take(scoreRole, last) // or a soft label, as the rows will show
		numbers = numbers[:2]
	}
	switch len(numbers) {
	case 1: // with a recording, a whole number is a class
		if t.roles[fileRole] != nil && !numbers[0].isDecimal() {
			return words == nil && t.take(classRole, numbers[0])
		}
		t.roles[onsetRole], t.roles[offsetRole] = numbers[0], numbers[0]
		return numbers[0].isDecimal() && t.roles[fileRole] == nil
	case 2:
		t.roles[onsetRole] = numbers[0]
		return t.roles[durationRole] != nil || t.take(offsetRole, numbers[1])
	case 3:
		switch a, b, c := numbers[0], numbers[1], numbers[2]; {
		case words != nil && t.isDifference(c, a, b):
			t.roles[onsetRole], t.roles[offsetRole] = a, b
		case words != nil && a.isDecimal() && !b.isDecimal() && c.isDecimal(): // Sonic Visualiser's time, value and duration
			t.roles[onsetRole], t.roles[durationRole] = a, c
		case words != nil && !a.isDecimal() && b.isDecimal() && t.isOrdered(b, c): // after a counter
			t.roles[onsetRole], t.roles[offsetRole] = b, c
		case !c.isDecimal() && c.at == len(t.columns)-1 && c.at == b.at+1 && words == nil: // the classes are numbered
			t.roles[onsetRole], t.roles[offsetRole] = a, b
			t.take(classRole, c)
		}
	}
	return t.roles[onsetRole] != nil
}

func (t *table) bareDoubt(numbers, words []*column) error {
	number := func(i int) string { return strconv.Itoa(numbers[min(i, len(numbers)-1)].at + 1) }
	count := strconv.Itoa(len(numbers))
	if len(numbers) < 10 {
		count = strings.Fields("no one two three four five six seven eight nine")[len(numbers)]
	}
	t.roles[onsetRole], t.roles[offsetRole] = numbers[0], nil
	usual := t.setting("onset="+number(0), "offset="+number(1))
	if len(numbers) == 3 && numbers[0].at == 0 {
		all := map[bool]string{true: "its three columns are all numbers", false: "it has three columns of numbers"}[words == nil]
		return t.faultf("%w, and %s. They may be time, value and duration, as Sonic Visualiser exports regions: then give %s. "+
			"For a start and an end give %s, or add a header", errNoHeader, all, t.setting("onset=1", "duration="+number(2)), usual)
	}
	return t.faultf("%w, and the meaning of its %s columns of numbers is unknown: add a header, or name the times in seconds, as in %s", errNoHeader, count, usual)
}
