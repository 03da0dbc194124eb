package detect

import (
	"io"

	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture"
)

// A collector turns the parts of one recording into its events, its file of scores and its picture.
type collector struct {
	task
	journalKey  string // empty if the recording is not journalled
	model       *model.Model
	tracker     *metrics.Tracker
	events      []metrics.Event
	scoreFile   *output.File
	spectrogram *picture.Spectrogram
}

func newCollector(t task, m *model.Model) *collector {
	return &collector{task: t, model: m, tracker: m.PostProcessing.Track()}
}

// open opens the source. If a picture is wanted, its samples also go to the spectrogram.
func (c *collector) open(source Source, rate int) (Stream, error) {
	stream, err := source(rate)
	if err != nil || c.picturePath == "" {
		return stream, err
	}
	c.spectrogram = picture.NewSpectrogram(rate)
	return tappedStream{stream, c.spectrogram}, nil
}

type tappedStream struct {
	Stream
	spectrogram *picture.Spectrogram
}

func (s tappedStream) Read(samples []float32) (int, error) {
	n, err := s.Stream.Read(samples)
	s.spectrogram.Add(samples[:n])
	return n, err
}

// add returns the events that have ended. After the last part, events has them all in order of onset.
func (c *collector) add(p Part) ([]metrics.Event, error) {
	ended := c.tracker.Add(p.Scores, p.Last)
	c.events = append(c.events, ended...)
	if p.Last {
		metrics.Sort(c.events, c.model.Classes)
	}
	if c.scoresPath == "" {
		return ended, nil
	}
	return ended, c.writeScores(p.Scores)
}

func (c *collector) writeScores(scores *metrics.Scores) (err error) {
	if c.scoreFile != nil {
		return labels.AppendScores(c.scoreFile, scores)
	}
	if err := makeFolderFor(c.scoresPath); err != nil {
		return err
	}
	if c.scoreFile, err = output.Create(c.scoresPath); err != nil {
		return err
	}
	return labels.WriteScores(c.scoreFile, scores)
}

// finish puts the files in place.
func (c *collector) finish() error {
	if file := c.scoreFile; file != nil {
		c.scoreFile = nil
		if err := file.Commit(); err != nil {
			return err
		}
	}
	if c.picturePath == "" {
		return nil
	}
	if err := makeFolderFor(c.picturePath); err != nil {
		return err
	}
	return output.Write(c.picturePath, func(out io.Writer) error {
		return picture.WritePNG(out, c.Name, c.spectrogram, c.model.Classes, c.events)
	})
}

// discard removes the unfinished file of scores.
func (c *collector) discard() error {
	if c == nil || c.scoreFile == nil {
		return nil
	}
	return c.scoreFile.Discard()
}
