package labels

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// settleClass prefers a column with a usual name, then a column for each class, and then the only one with words.
func (t *table) settleClass() error {
	candidates := filter(t.named(classRole), func(c *column) bool { return t.isFree(c) && c.filled > 0 })
	// Beside a column of names, one of numbers or of yes and no is the classes' numbers or the labels' values.
	if names := filter(candidates, func(c *column) bool { return c.isWords() && !c.isValues() }); names != nil && !strings.HasPrefix(candidates[0].key, "eventlabel") {
		candidates = names
	}
	if t.roles[classRole] == nil && (candidates == nil || t.isRuledOut(classRole)) {
		if candidates, t.classes = t.guessClasses(); t.classes != nil {
			for _, c := range t.classes {
				c.class = norm.NFC.String(presenceName.ReplaceAllString(c.name, ""))
			}
			t.IsClassGuessed = !t.isRuledOut(classRole)
			return nil
		}
		t.IsClassGuessed = candidates != nil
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
		t.secondary = t.free(func(c *column) bool {
			return c.key == "secondarylabels" || c.isWords() && c.key != t.roles[classRole].key && strings.TrimRight(c.key, "0123456789") == t.roles[classRole].key
		})
		return t.guessValue()
	}
	return nil
}

// guessValue looks for the labels' values in a column with some other name. Zeros must not pass as events, but a column
// of 0 and 1 may answer any question, so it takes more than that.
func (t *table) guessValue() error {
	if t.roles[valueRole] != nil || t.isRuledOut(valueRole) {
		return nil
	}
	for _, c := range t.unexplained(func(c *column) bool {
		return c.isValues() && c.present < c.filled && !hasUnit(c) && !numberName.MatchString(c.name)
	}) {
		// Beside the class's name, a label of 0 or 1 is its number, unless one class has both.
		isVerdict := meanings[c.key].role == classRole && c.isWords() || c.key == "label" && t.variesWithin(classRole, c)
		switch {
		case c.isSoft() && t.roles[scoreRole] == nil && !t.IsRaven && (t.segments() > 1 || t.isComplete()):
			return t.faultf("%s has numbers from 0 to 1. If they are soft labels, give %s, and if they say nothing about presence, %s",
				c.name, t.setting("value="+c.name), t.setting("value="+NoColumn))
		case !c.isSoft() && (isVerdict || t.isComplete() && t.variesWithin(fileRole, c)):
			t.take(valueRole, c)
		}
	}
	return nil
}

// isComplete reports whether the sampled rows list every class for each of several recordings or segments.
func (t *table) isComplete() bool {
	classes, stretches := map[string]bool{}, map[[2]string]bool{}
	for _, row := range t.sample {
		classes[cellAt(row, t.position(classRole))] = true
		stretches[[2]string{cellAt(row, t.position(fileRole)), cellAt(row, t.position(onsetRole))}] = true
	}
	return len(classes) > 1 && len(stretches) > 1 && len(t.sample) > (len(stretches)-1)*len(classes) && len(t.sample) > len(stretches)
}

// guessClasses goes by the cells. It returns either the columns that could name the classes, or one column for each class.
func (t *table) guessClasses() (candidates, perClass []*column) {
	words := t.unexplained(func(c *column) bool { return c.isWords() && (t.IsRaven || !c.isMostlyValues()) })
	for _, isLikelier := range []func(string) bool{classWords.MatchString, func(key string) bool { return key == "type" }} {
		if likelier := filter(words, func(c *column) bool { return isLikelier(c.key) }); likelier != nil {
			words = likelier
		}
	}
	perClass = t.perClassColumns()
	filled := filter(perClass, func(c *column) bool { return c.filled > 0 })
	marked := filter(filled, (*column).isMostlyValues)
	switch {
	case marked != nil && (t.isRuledOut(classRole) || t.isStatement(marked[0]) || presenceName.MatchString(marked[0].name)):
		return nil, perClass
	case len(words) == 1 && taxonWords.MatchString(words[0].key):
		return words, nil
	case len(marked) > 1, words == nil && (marked != nil || len(filled) > 1):
		return nil, perClass
	case words != nil:
		return append(words, marked...), nil
	}
	return t.unexplained(func(c *column) bool { // classes may be numbered
		return c.isWhole() && !strings.ContainsAny(c.name, "([") && (t.IsRaven && !numberName.MatchString(c.name) || classWords.MatchString(c.key))
	}), nil
}

// perClassColumns returns the columns that may each say whether one class is heard, by a value or by a count of its calls.
func (t *table) perClassColumns() []*column {
	if t.IsRaven {
		return nil
	}
	if named := t.free(func(c *column) bool { return presenceName.MatchString(c.name) }); len(named) > 1 {
		return named
	}
	return t.unexplained(func(c *column) bool {
		isCounts := c.isWhole() && c.absent > 0 && !hasUnit(c)
		return !numberName.MatchString(c.name) && (c.isMostlyValues() || isCounts || c.filled == 0 && t.named(classRole) == nil)
	})
}

// appendPerClass reads a row with a column for each class. Where the table states its absences, a blank or -1 is unknown.
func (r *record) appendPerClass(rows []Row, row Row) []Row {
	if !slices.ContainsFunc(r.table.classes, func(c *column) bool { return !isMissing(cleanText(r.cell(c.at))) }) && row.IsClipLabel {
		return append(rows, row)
	}
	blank := Absent
	if slices.ContainsFunc(r.table.classes, func(c *column) bool { return c.absent > 0 }) {
		blank = Unknown
	}
	for _, c := range r.table.classes {
		switch count, _ := parseTime(r.cell(c.at)); {
		case count == -1:
			row.Value = blank
		case count > 1 && count == math.Round(count):
			row.Value = Present
		default:
			row.Value = r.value(c, blank)
		}
		row.Label = c.class
		rows = append(rows, row)
	}
	return rows
}
