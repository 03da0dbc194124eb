package detect

import (
	"slices"

	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture"
)

// A collector turns the parts of one recording into its events, its file of scores and its picture.
type collector struct {
	task
	outcome
	journal     *journal
	journalKey  string // empty if the recording is not journalled
	model       *model.Model
	tracker     *metrics.Tracker
	events      []metrics.Detection
	damage      error // that ended a live stream
	scores      *output.File
	spectrogram *picture.Spectrogram
}

func newCollector(t task, m *model.Model) *collector {
	return &collector{task: t, model: m, tracker: m.PostProcessing.Track()}
}

// open opens the source. If a picture is wanted, its samples also go to the spectrogram.
func (c *collector) open(source Source, rate int) (Stream, error) {
	stream, err := source(rate)
	if err != nil || c.pictureFile.Path == "" {
		return stream, err
	}
	c.spectrogram = picture.NewSpectrogram(rate)
	return tappedStream{stream, c.spectrogram.Add}, nil
}

// add returns the events that have ended. After the last part, events has them all in order of onset.
func (c *collector) add(p Part) ([]metrics.Detection, error) {
	c.Warnings = append(c.Warnings, p.Warnings...)
	ended := c.tracker.AddScored(p.Scores, p.Last)
	c.events = append(c.events, ended...)
	if p.Last {
		slices.SortFunc(c.events, func(a, b metrics.Detection) int { return a.Compare(b.Event, c.model.Classes) })
	}
	if c.scoreFile.Path == "" {
		return ended, nil
	}
	return ended, c.writeScores(p.Scores)
}

func (c *collector) writeScores(scores *metrics.Scores) (err error) {
	if c.scores != nil {
		return labels.AppendScores(c.scores, scores)
	}
	if c.scores, err = c.create(c.scoreFile); err != nil {
		return err
	}
	return labels.WriteScores(c.scores, scores)
}

func (c *collector) create(target output.Target) (*output.File, error) {
	if err := makeFolderFor(target.Path); err != nil {
		return nil, err
	}
	file, err := target.Create()
	if err == nil {
		file.IsOwn = c.journal.wrote(c.journalKey, target.Path)
	}
	return file, err
}

// finish puts the files in place.
func (c *collector) finish() error {
	if file := c.scores; file != nil {
		c.scores = nil
		if err := file.Finish(nil); err != nil {
			return err
		}
	}
	if c.pictureFile.Path == "" {
		return nil
	}
	events := make([]metrics.Event, len(c.events))
	for i, d := range c.events {
		events[i] = d.Event
	}
	file, err := c.create(c.pictureFile)
	if err != nil {
		return err
	}
	return file.Finish(picture.WritePNG(file, c.Name, c.spectrogram, c.model.Classes, events))
}

// discard removes the unfinished file of scores.
func (c *collector) discard() error {
	if c == nil || c.scores == nil {
		return nil
	}
	return c.scores.Discard()
}
