package main

import (
	"io"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture"
)

// A listener turns the parts of one recording into its events, its file of scores and its picture.
type listener struct {
	task
	model       *model.Model
	tracker     *metrics.Tracker
	found       []metrics.Event
	scoreFile   *output.File
	spectrogram *picture.Spectrogram
}

func newListener(t task, m *model.Model) *listener {
	return &listener{task: t, model: m, tracker: m.PostProcessing.Track()}
}

// open lets the picture see the samples on their way to the network.
func (l *listener) open(source detect.Source, rate int) (detect.Stream, error) {
	stream, err := source(rate)
	if err != nil || l.picture == "" {
		return stream, err
	}
	l.spectrogram = picture.NewSpectrogram(rate)
	return tappedStream{stream, l.spectrogram}, nil
}

type tappedStream struct {
	detect.Stream
	spectrogram *picture.Spectrogram
}

func (s tappedStream) Read(samples []float32) (int, error) {
	n, err := s.Stream.Read(samples)
	s.spectrogram.Add(samples[:n])
	return n, err
}

// add returns the events that have ended. After the last part, found has them all in order of onset.
func (l *listener) add(p detect.Part) ([]metrics.Event, error) {
	ended := l.tracker.Add(p.Scores, p.Last)
	l.found = append(l.found, ended...)
	if p.Last {
		metrics.Sort(l.found, l.model.Classes)
	}
	if l.scores == "" {
		return ended, nil
	}
	return ended, l.writeScores(p.Scores)
}

func (l *listener) writeScores(scores *metrics.Scores) (err error) {
	if l.scoreFile != nil {
		return labels.AppendScores(l.scoreFile, scores)
	}
	if err := makeFolderFor(l.scores); err != nil {
		return err
	}
	if l.scoreFile, err = output.Create(l.scores); err != nil {
		return err
	}
	return labels.WriteScores(l.scoreFile, scores)
}

// finish puts the files in place.
func (l *listener) finish() error {
	if file := l.scoreFile; file != nil {
		l.scoreFile = nil
		if err := file.Commit(); err != nil {
			return err
		}
	}
	if l.picture == "" {
		return nil
	}
	if err := makeFolderFor(l.picture); err != nil {
		return err
	}
	return output.Write(l.picture, func(out io.Writer) error {
		return picture.WritePNG(out, l.Name, l.spectrogram, picture.Lanes(l.model.Classes, l.found))
	})
}

// abandon leaves nothing of a recording that was not finished.
func (l *listener) abandon() error {
	if l == nil || l.scoreFile == nil {
		return nil
	}
	return l.scoreFile.Discard()
}
