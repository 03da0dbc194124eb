// Package labels reads and writes the files that say what is heard in recordings: tables of events, clip labels,
// durations and frame scores, Audacity's label tracks and Raven's selection tables.
//
// [Read] recognises a file's form by its content and returns it as [Row] values. It takes tables as people and
// spreadsheets save them. A [Format] writes events.
package labels

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/resct/resct-gpu/metrics"
)

// Unnamed is the class of events that a label file marks without naming them.
const Unnamed = "event"

// ErrNotLabels is the cause when a text file is in none of the forms that labels take.
var ErrNotLabels = errors.New("this is not an Audacity label track, a Raven selection table, or a table with the columns onset, offset and label")

// A Row is one label: an event, or a class that is heard somewhere in a recording. A row with an empty Label only
// names a recording, unless its Value is [Unknown]: then any class may be heard in it.
type Row struct {
	Line int
	File string // the recording; empty for the one that the label file is named after
	metrics.Event
	Value       Value
	IsClipLabel bool // it has no times
	IsUnnamed   bool // the file gives it no class, so its Label is Unnamed
}

// A File is the content of a label file.
type File struct {
	Rows []Row
	// IsList marks a table that only names recordings, and says nothing of what is heard in them.
	IsList bool

	IsRaven     bool   // the fields below describe Raven's tables only
	ClassColumn string // the column that the classes come from, if any
	HasScores   bool   // it has a column of scores, as a detector's output does
	// InSequence marks recordings that were labelled as one, so that an event may run past the end of its own.
	InSequence bool
}

// HasEvents reports whether the file has rows from a form with times.
func (f File) HasEvents() bool { return len(f.Rows) > 0 && !f.Rows[0].IsClipLabel }

// Read reads a label file of any form. An empty file has no rows. If some rows are faulty, it returns the others
// along with [Faults].
func Read(path string) (f File, err error) {
	text, err := readText(path)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return f, err
	}
	if t := findAudacity(path, text); t != nil {
		return readAudacity(t)
	}
	if t, err := findHeader(path, text, ravenBegin, ravenEnd); t != nil {
		if err != nil {
			return f, err
		}
		return readRaven(t)
	}
	t, notEvents := findHeader(path, text, eventColumns...)
	if notEvents == nil {
		t.locate(valueColumn)
		f.Rows, err = collect(t, (*record).eventTableRow)
		return f, err
	}
	if t, _ = findHeader(path, text, fileColumn); t != nil {
		if slices.ContainsFunc(t.header, onsetLike.MatchString) {
			return f, notEvents
		}
		return readClipsOrList(t)
	}
	if t, _ = findHeader(path, text, onsetColumn); t == nil {
		return f, Faults{{path, 0, ErrNotLabels}}
	}
	if t, err = findHeader(path, text, onsetColumn, offsetColumn, classColumn); err == nil {
		f.Rows, err = collect(t, (*record).eventOrUnnamed)
	}
	return f, err
}

// onsetLike keeps a table of events with a misnamed column from being read as clip labels.
var onsetLike = regexp.MustCompile(`(?i)^(onset|offset|start|begin)`)
