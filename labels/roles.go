package labels

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// settle gives the columns their roles: first those that are named by hand, then those with usual names, and then the
// rest by their cells. Where that leaves a doubt, the error has the setting that ends it.
func (t *table) settle() (err error) {
	if strings.HasPrefix(Values.Header(), strings.Join(t.header, "\t")) && len(t.header) >= 4 {
		t.Reader.Columns = Columns{} // they are meant for other tables than the standard one
	}
	for r := range roles {
		if column := t.byHand(r); column != nil {
			t.roles[r] = column
		}
	}
	t.IsRaven = slices.ContainsFunc(t.header, func(name string) bool { return fold(name) == "begintimes" })
	if t.IsRaven {
		t.takeQuotesLiterally()
	}
	for _, r := range []role{fileRole, folderRole, onsetRole, offsetRole, durationRole, fileOffsetRole} {
		t.take(r, t.named(r)...)
	}
	// The usual table has nothing else to settle, and may have millions of rows.
	if classes := t.named(classRole); len(t.columns) == 4 && len(classes) == 1 && t.roles[fileRole] != nil && t.roles[onsetRole] != nil && t.roles[offsetRole] != nil && !t.IsRaven {
		t.take(classRole, classes...)
	} else {
		t.count()
		t.settleFile()
		if t.isBare {
			err = t.settleBare()
		} else {
			t.settleValue()
			err = t.settleTimes()
			err = cmp.Or(err, t.settleClass())
		}
	}
	if t.roles[onsetRole] == nil && err == nil {
		t.roles[offsetRole], t.roles[fileOffsetRole] = nil, nil
	} else if err == nil && t.roles[durationRole] == nil {
		t.roles[offsetRole] = cmp.Or(t.roles[offsetRole], t.roles[onsetRole])
	}
	for r, name := range t.File.Columns.byRole() {
		if c := t.roles[r]; c != nil {
			*name = strings.TrimPrefix(c.name, "column ")
		}
	}
	t.HasTimes = t.roles[onsetRole] != nil || t.hasRegions
	t.HasForeignPaths = t.IsRaven || t.hasRegions || t.roles[folderRole] != nil
	t.IsList = err == nil && !t.HasTimes && t.roles[classRole] == nil && t.classes == nil
	if !t.HasTimes && t.roles[fileRole] == nil && (err == nil || t.roles[offsetRole] == nil && t.suspects() == nil) {
		t.IsList = false
		return Faults{{t.path, 0, ErrNotLabels}}
	}
	return cmp.Or(t.checkDistinct(), err)
}

// byHand returns the column that the user named for a role, if the table has it.
func (t *table) byHand(r role) *column {
	name := *t.Reader.Columns.byRole()[r]
	if number, err := strconv.Atoi(name); t.isBare && err == nil && number >= 1 && number <= len(t.columns) {
		return t.columns[number-1]
	}
	for _, same := range []func(string) string{strings.TrimSpace, fold} {
		for _, c := range t.columns {
			if !t.isBare && same(name) != "" && same(c.name) == same(name) {
				return c
			}
		}
	}
	return nil
}

func (t *table) isRuledOut(r role) bool { return *t.Reader.Columns.byRole()[r] == NoColumn }

// named returns the columns with one of a role's usual names, best first. Seconds go before other units.
func (t *table) named(r role) (found []*column) {
	for _, c := range t.columns {
		if m, ok := meanings[c.key]; ok && m.role == r {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b *column) int { return cmp.Or(int(a.unit-b.unit), meanings[a.key].rank-meanings[b.key].rank) })
	return found
}

// take gives a role that is still open to the first of the columns that has none, and reports whether the role is filled.
func (t *table) take(r role, columns ...*column) bool {
	if at := slices.IndexFunc(columns, t.isFree); at >= 0 && t.roles[r] == nil && !t.isRuledOut(r) {
		t.roles[r] = columns[at]
	}
	return t.roles[r] != nil
}

func (t *table) isFree(c *column) bool { return !slices.Contains(t.roles[:], c) }

// free returns the columns without a role that pass a test.
func (t *table) free(test func(*column) bool) []*column {
	return filter(t.columns, func(c *column) bool { return t.isFree(c) && test(c) })
}

// unexplained is like free, but leaves out the columns whose names show what they are.
func (t *table) unexplained(test func(*column) bool) []*column {
	return t.free(func(c *column) bool {
		m, isUsual := meanings[c.key]
		return c.key != "" && (!isUsual || m.role == classRole || c.key == "value") && !otherWords.MatchString(c.key) && test(c)
	})
}

func filter(columns []*column, test func(*column) bool) (kept []*column) {
	for _, c := range columns {
		if test(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func namesOf(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// settleFile takes the column whose cells name recordings, unless one with a usual name does so too.
func (t *table) settleFile() {
	isKnown := func(c *column) bool {
		return c.recordings > 0 && (c.audio > 0 || !c.isDecimal() && 2*c.recordings > min(c.filled, sampleRows))
	}
	hasAudio := func(c *column) bool { return 2*c.audio > c.filled }
	if c := t.roles[fileRole]; c != nil && (c.recordings > 0 || t.byHand(fileRole) != nil || t.IsRaven || hasAudio(c) && t.IsRecording == nil) {
		return
	}
	found := t.free(func(c *column) bool { return isKnown(c) && meanings[c.key].role != classRole })
	slices.SortStableFunc(found, func(a, b *column) int { return cmp.Or(b.audio-a.audio, b.recordings-a.recordings, a.times-b.times) })
	if found == nil && t.roles[fileRole] == nil {
		found = t.free(hasAudio)
	}
	if found != nil && !t.isRuledOut(fileRole) {
		t.roles[fileRole] = found[0]
	}
}

// settleValue finds the column that says whether a row holds, and the one with a detector's scores.
func (t *table) settleValue() {
	t.take(valueRole, filter(t.named(valueRole), func(c *column) bool {
		if c.key == "value" { // Sonic Visualiser and others have this name for any number or word
			return c.isValues() && (t.roles[durationRole] == nil || t.roles[offsetRole] != nil) && t.named(classRole) != nil
		}
		return c.filled > 0
	})...)
	if t.named(classRole) != nil {
		t.take(valueRole, t.unexplained(func(c *column) bool { return c.isValues() && t.isStatement(c) })...)
	}
	t.take(scoreRole, filter(t.named(scoreRole), func(c *column) bool {
		const topGrade = 10 // a person grades in words or small whole numbers
		isGrade := c.isWords() && c.key != "autoid" && c.key != "prediction" || c.isNumbers() && !c.isDecimal() && c.largest > 1 && c.largest <= topGrade
		return !isGrade && (c.filled > 0 || t.rows == 0 || c.key == "score" && !t.hasOnsets())
	})...)
}

// isStatement reports whether a column is in words such as POS and NOT_PRESENT, which can be about nothing but the class.
func (t *table) isStatement(c *column) bool {
	return slices.ContainsFunc(t.sample, func(row []string) bool {
		return slices.Contains([]string{"pos", "neg", "unk", "present", "notpresent", "absent"}, fold(cellAt(row, c.at)))
	})
}

func (t *table) hasOnsets() bool { return t.roles[onsetRole] != nil && t.roles[onsetRole].filled > 0 }

// settleTimes leaves a table without times only if no column looks like one.
func (t *table) settleTimes() error {
	if t.isRuledOut(onsetRole) {
		return nil
	}
	for _, r := range []role{onsetRole, offsetRole} {
		if found := t.free(func(c *column) bool {
			return c.isNumbers() && timeWords[r].MatchString(c.key) && !notSeconds.MatchString(c.key)
		}); len(found) == 1 {
			t.take(r, found...)
		}
	}
	if t.roles[onsetRole] == nil && t.roles[durationRole] != nil {
		if c := t.roles[offsetRole]; c != nil && c.key == "offset" && t.byHand(offsetRole) == nil { // the offset into the file, as Kaleidoscope has it
			t.roles[onsetRole], t.roles[offsetRole] = c, nil
		}
		t.take(onsetRole, t.free(func(c *column) bool { return c.key == "time" && slices.Contains(t.suspects(), c) })...)
	}
	suspects := t.suspects()
	if pair := filter(slices.Concat(t.roles[onsetRole:][:1], suspects, t.roles[offsetRole:][:1]), func(c *column) bool { return c != nil }); len(pair) == 2 &&
		suspects != nil && t.roles[durationRole] == nil && t.areTimes(pair[0], pair[1]) {
		t.roles[onsetRole], t.roles[offsetRole] = pair[0], pair[1]
	}
	switch onset, offset := t.roles[onsetRole], t.roles[offsetRole]; {
	case onset != nil && (offset != nil || t.roles[durationRole] != nil):
		return nil
	case onset != nil:
		end := cmp.Or(append(suspects, onset)...)
		return t.faultf("the header has no column offset or duration; it has %.40q. Name it, or the onset again for points, as in %s", t.header, t.setting("onset="+onset.name, "offset="+end.name))
	case offset != nil:
		suspects = append(suspects, offset)
	case suspects == nil:
		return nil
	}
	return t.faultf("the header has no column onset, but %.40q may hold times. If they are in seconds, name them, as in %s. If these are clip labels, give %s",
		namesOf(suspects), t.setting("onset="+suspects[0].name, "offset="+suspects[min(1, len(suspects)-1)].name), t.setting("onset="+NoColumn))
}

// suspects returns the columns without a role that may hold times.
func (t *table) suspects() []*column {
	hasDate := slices.ContainsFunc(t.columns, func(c *column) bool { return strings.Contains(c.key, "date") })
	numbers := t.unexplained(func(c *column) bool {
		return c.isNumbers() && !(c.isValues() && !c.isSoft()) && !classWords.MatchString(c.key)
	})
	return t.free(func(c *column) bool {
		switch {
		case c.key == "time" || c.key == "timestamp":
			return c.isNumbers() && !hasDate
		case timeWords[onsetRole].MatchString(c.key):
			return c.isNumbers() && !strings.Contains(c.key, "freq") && !hasDate
		}
		return slices.Contains(numbers, c) && (t.variesInRecording(c) || slices.ContainsFunc(numbers, func(other *column) bool {
			return t.mayBeTimes(c, other) || t.mayBeTimes(other, c)
		}))
	})
}

// mayBeTimes reports whether two columns are in the order of an onset and an offset. They are neighbours, or have a
// frequency between them, as the corners of a box do.
func (t *table) mayBeTimes(a, b *column) bool {
	return (a.at+1 == b.at || a.at < b.at && b.at <= a.at+2 && a.isDecimal() && b.isDecimal()) && t.isOrdered(a, b)
}

// areTimes reports whether two columns with unknown names can only be an onset and an offset in seconds.
func (t *table) areTimes(a, b *column) bool {
	return a.isDecimal() && b.isDecimal() && t.isOrdered(a, b) && t.variesInRecording(a) && !notSeconds.MatchString(a.key) && !hasUnit(a) &&
		(t.named(classRole) != nil || t.unexplained((*column).isWords) != nil)
}

func hasUnit(c *column) bool {
	return strings.ContainsAny(c.name, "([") && !strings.Contains(c.name, "(s)")
}

// settleClass prefers a column with a usual name, then a column for each class, and then the only one with words.
func (t *table) settleClass() error {
	candidates := filter(t.named(classRole), func(c *column) bool { return t.isFree(c) && c.filled > 0 })
	if slices.ContainsFunc(candidates, (*column).isWords) && t.IsRaven {
		candidates = filter(candidates, (*column).isWords)
	}
	if t.roles[classRole] == nil && (candidates == nil || t.isRuledOut(classRole)) {
		words := t.unexplained(func(c *column) bool { return c.isWords() && (t.IsRaven || 2*c.values <= c.filled) })
		perClass := t.unexplained(func(c *column) bool {
			return !t.IsRaven && (2*c.values > c.filled || c.filled == 0 && t.named(classRole) == nil)
		})
		for _, isLikelier := range []func(string) bool{classWords.MatchString, func(key string) bool { return key == "type" }} {
			if likelier := filter(words, func(c *column) bool { return isLikelier(c.key) }); likelier != nil {
				words = likelier
			}
		}
		switch filled := filter(perClass, func(c *column) bool { return c.filled > 0 }); {
		case len(filled) > 1 || len(filled) == 1 && (words == nil || t.isStatement(filled[0]) || t.isRuledOut(classRole)):
			t.classes, t.IsClassGuessed = perClass, !t.isRuledOut(classRole)
			return nil
		case words != nil && !t.IsRaven:
			words = append(words, filled...)
		case words == nil: // classes may be numbered
			words = t.unexplained(func(c *column) bool {
				return c.isNumbers() && !c.isDecimal() && !strings.ContainsAny(c.name, "([") && (t.IsRaven || classWords.MatchString(c.key))
			})
		}
		candidates, t.IsClassGuessed = words, words != nil
	}
	if t.roles[classRole] == nil && !t.isRuledOut(classRole) {
		t.ClassColumns = namesOf(candidates)
		if at := slices.IndexFunc(candidates, func(c *column) bool { return fold(c.name) == fold(t.ClassColumn) }); at >= 0 {
			candidates = candidates[at:][:1]
		}
		if len(candidates) > 1 && t.IsClassGuessed {
			return t.faultf("any of the columns %.40q could hold the classes: name the right one, as in %s", t.ClassColumns, t.setting("class="+candidates[0].name))
		}
	}
	if t.take(classRole, candidates...) || !t.IsRaven && t.take(classRole, t.named(classRole)...) {
		t.hasRegions = t.roles[onsetRole] == nil && slices.ContainsFunc(t.sample, func(row []string) bool { return isRegions(cellAt(row, t.position(classRole))) })
	}
	return nil
}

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

func (t *table) checkDistinct() error {
	for _, c := range t.roles {
		if c != nil && !t.isBare && slices.ContainsFunc(t.columns[c.at+1:], func(other *column) bool { return fold(other.name) == fold(c.name) && fold(c.name) != "" }) {
			return t.faultf("the header has two columns named %s", c.name)
		}
	}
	return nil
}
