package features

import (
	"fmt"

	goaudio "github.com/go-audio/audio"
	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/audio"
)

// MaxComputeSeconds is the longest recording that [Settings.Compute] takes.
const MaxComputeSeconds = 3600

// Compute returns the features of a whole recording, as bands × frames with the lowest band first. The recording is
// scaled as one clip.
func (s Settings) Compute(recording goaudio.Buffer, backend graph.Backend) (*tensor.Dense, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	mono, err := audio.Resample(recording, s.Rate)
	if err != nil {
		return nil, err
	}
	if n := len(mono.Data); n <= graph.MaxWindow/2 || n > MaxComputeSeconds*s.Rate {
		return nil, fmt.Errorf("features need a recording of over %g s and at most %d s",
			graph.MaxWindow/2/float64(s.Rate), MaxComputeSeconds)
	}

	g := graph.New()
	samples := g.Input(graph.Float32, 1, len(mono.Data))
	view := s.Record(samples, 1, Mix{})
	out := view.Features.Keep()
	program, err := g.Load(backend)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	program.Set(samples, mono.Data)
	view.Rows(program)[0] = s.Row(0, 1, s.Reference())
	if err := program.Run(); err != nil {
		return nil, err
	}
	byFrame, err := program.Read(out)
	if err != nil {
		return nil, err
	}

	frames, byBand := out.Shape[1], make([]float32, len(byFrame))
	for i, value := range byFrame {
		byBand[i%s.Bands*frames+i/s.Bands] = value
	}
	return tensor.New(tensor.WithShape(s.Bands, frames), tensor.WithBacking(byBand)), nil
}
