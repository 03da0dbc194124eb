package labels

import (
	"cmp"
	"slices"
	"strings"
)

// settleTimes leaves a table without times only if no column looks like one.
func (t *table) settleTimes() error {
	if t.isRuledOut(onsetRole) {
		return nil
	}
	t.take(offsetRole, t.free(func(c *column) bool { return c.key == "t1" })...) // after t0
	for _, r := range []role{onsetRole, offsetRole} {
		if found := t.free(func(c *column) bool {
			return c.isNumbers() && timeWords[r].MatchString(c.key) && (c.unit == seconds || !notSeconds.MatchString(c.key))
		}); len(found) == 1 {
			t.take(r, found...)
		}
	}
	if t.roles[onsetRole] == nil && t.roles[durationRole] != nil {
		if c := t.roles[offsetRole]; c != nil && c.key == "offset" && t.byHand(offsetRole) == nil { // the offset into the file, as Kaleidoscope has it
			t.roles[onsetRole], t.roles[offsetRole] = c, nil
		}
		t.take(onsetRole, t.free(func(c *column) bool { return isInstant(c) && slices.Contains(t.suspects(), c) })...)
	}
	if t.roles[onsetRole] != nil && t.roles[offsetRole] != nil {
		return nil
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
		return t.checkDates()
	}
	return t.faultf("the header has no column onset, but %.40q may hold times. If they are in seconds, name them, as in %s. If these are clip labels, give %s",
		namesOf(suspects), t.setting("onset="+suspects[0].name, "offset="+suspects[min(1, len(suspects)-1)].name), t.setting("onset="+NoColumn))
}

// checkDates keeps events that start and end on a date from passing as clip labels.
func (t *table) checkDates() error {
	hasDigits := func(c *column) bool {
		return slices.ContainsFunc(t.sample, func(row []string) bool { return strings.ContainsAny(cellAt(row, c.at), "0123456789") })
	}
	named := func(r role) []*column {
		return t.free(func(c *column) bool {
			return timeWords[r].MatchString(c.key) && !strings.Contains(c.key, "freq") && c.audio == 0 && hasDigits(c)
		})
	}
	starts, ends := named(onsetRole), named(offsetRole)
	if starts == nil || ends == nil {
		return nil
	}
	return t.faultf("%s and %s are not times within a recording: add the columns onset and offset, in seconds from its start. If these are clip labels, give %s",
		starts[0].name, ends[0].name, t.setting("onset="+NoColumn))
}

// suspects returns the columns without a role that may hold times.
func (t *table) suspects() []*column {
	// Beside a date or a place, a time is that of the day.
	hasDate := slices.ContainsFunc(t.columns, func(c *column) bool { return strings.Contains(c.key, "date") || c.key == "latitude" })
	numbers := t.unexplained(func(c *column) bool {
		return c.isNumbers() && c.smallest >= 0 && (!c.isValues() || c.isSoft()) && !numberName.MatchString(c.name) && !classWords.MatchString(c.key)
	})
	return t.free(func(c *column) bool {
		switch {
		case isInstant(c):
			return c.isNumbers() && !hasDate
		case timeWords[onsetRole].MatchString(c.key):
			return c.isNumbers() && !strings.Contains(c.key, "freq") && !hasDate
		}
		return slices.Contains(numbers, c) && (t.variesWithin(fileRole, c) || slices.ContainsFunc(numbers, func(other *column) bool {
			return t.mayBeTimes(c, other) || t.mayBeTimes(other, c)
		}))
	})
}

// isInstant reports whether a column is named as one time, which is an onset if a duration goes with it.
func isInstant(c *column) bool { return c.key == "time" || c.key == "timestamp" || c.key == "position" }

// mayBeTimes reports whether two columns are in the order of an onset and an offset. They are neighbours, or have a
// frequency between them, as the corners of a box do.
func (t *table) mayBeTimes(a, b *column) bool {
	return (a.at+1 == b.at || a.at < b.at && b.at <= a.at+2 && a.isDecimal() && b.isDecimal()) && t.isOrdered(a, b)
}

// areTimes reports whether two columns with unknown names can only be an onset and an offset in seconds.
func (t *table) areTimes(a, b *column) bool {
	return a.isDecimal() && b.isDecimal() && t.isOrdered(a, b) && t.variesWithin(fileRole, a) && !notSeconds.MatchString(a.key) && !hasUnit(a) &&
		(t.named(classRole) != nil || t.unexplained((*column).isWords) != nil)
}

func hasUnit(c *column) bool {
	return strings.ContainsAny(c.name, "([") && !strings.Contains(c.name, "(s)")
}
