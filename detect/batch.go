package detect

import (
	"errors"
	"sync"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A scorer is the network loaded for one batch size, from waveforms to frame scores.
type scorer struct {
	*graph.Program
	weights       nn.Buffers
	view          features.View
	audio, scores *graph.Tensor
}

func newScorer(m *model.Model, backend graph.Backend, size int) (*scorer, error) {
	g := graph.New()
	network := m.Declare(g, false)
	s := &scorer{weights: network.Buffers(), audio: g.Input(graph.Float32, size, m.Features.ClipSamples)}
	s.view = m.Features.Record(s.audio, size, features.Mix{})
	s.scores = network.Detect(s.view.Features).Keep()
	var err error
	if s.Program, err = g.Load(backend); err != nil {
		return nil, err
	}
	if err := s.weights.Write(s.Program, m.Weights); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// fill sets the next run's input. Spare rows repeat the first clip.
func (s *scorer) fill(settings features.Settings, clips []*[]float32) {
	audio, rows := graph.Fill[float32](s.Program, s.audio), s.view.Rows(s.Program)
	for i := range rows {
		rows[i] = settings.Row(0, 1, settings.Reference())
	}
	var copies sync.WaitGroup // in parallel, since one core copies more slowly than a GPU computes
	for i, clip := range clips {
		rows[i].Clip = float32(i)
		copies.Go(func() { copy(audio[i*settings.ClipSamples:], (*clip)[:settings.ClipSamples]) })
	}
	copies.Wait()
}

// A batch is windows in order, with a row of its scorer for each that has samples.
type batch struct {
	windows []window
	clips   []*[]float32
	scorer  *scorer // nil if there are no clips
}

// gather waits for a full batch, or for the last window.
func gather(windows <-chan window, size int) (b batch) {
	for w := range windows {
		b.windows = append(b.windows, w)
		if w.samples != nil {
			b.clips = append(b.clips, w.samples)
		}
		if len(b.windows) == size {
			break
		}
	}
	return b
}

func (b batch) start() error {
	if b.scorer == nil {
		return nil
	}
	return b.scorer.Run()
}

func (b batch) scores() ([]float32, error) {
	if b.scorer == nil {
		return nil, nil
	}
	return b.scorer.Read(b.scorer.scores)
}
