package features

import (
	"fmt"
	"math/rand/v2"

	goaudio "github.com/go-audio/audio"
	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/graph"
)

// MaxComputeSeconds is the longest recording that [Settings.Compute] takes: an hour, or what fits in about 4 GB of memory.
func (s Settings) MaxComputeSeconds() int {
	const memory, bytesPerSample, bytesPerValue = 4e9, 12, 16 // three copies of the samples, and four of the features
	perSecond := float64(s.Rate) * (bytesPerSample + bytesPerValue*float64(s.Bands)/float64(s.Hop))
	return int(min(memory/perSecond, 3600))
}

// Compute returns the features of a whole recording, as bands × frames with the lowest band first. The recording is
// scaled as one clip.
func (s Settings) Compute(recording goaudio.Buffer, backend graph.Backend) (*tensor.Dense, error) {
	return s.ComputeDistorted(recording, s.Reference(), Distortion{}, nil, backend)
}

// ComputeDistorted is [Settings.Compute] at any resolution, and with a distortion as in training.
func (s Settings) ComputeDistorted(recording goaudio.Buffer, r Resolution, d Distortion, random *rand.Rand, backend graph.Backend) (*tensor.Dense, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	reader, err := audio.OpenBuffer(recording, s.Rate)
	if err != nil {
		return nil, err
	}
	seconds := float64(recording.NumFrames()) / float64(recording.PCMFormat().SampleRate)
	if most := s.MaxComputeSeconds(); seconds > float64(most) {
		return nil, fmt.Errorf("these features take a recording of at most %d s: cut it into pieces", most)
	}
	mono, err := s.readMono(reader, int(seconds+1)*s.Rate)
	if err != nil {
		return nil, err
	}
	if len(mono) <= graph.MaxWindow/2 {
		return nil, fmt.Errorf("features need a recording of over %g s", graph.MaxWindow/2/float64(s.Rate))
	}

	g := graph.New()
	samples := g.Input(graph.Float32, 1, len(mono))
	view := s.RecordDistorted(samples, 1, Mix{}, d)
	out := view.Features.Keep()
	program, err := g.Load(backend)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	program.Set(samples, mono)
	view.Rows(program)[0] = s.Row(0, 1, r)
	view.Distort(program, random)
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
