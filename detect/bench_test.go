package detect

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model"
)

// An idleBackend computes nothing, like a GPU that is never waited for.
type idleBackend struct{ graph.Backend }

func (b idleBackend) Compile(plan *graph.Plan) (graph.Executable, error) {
	idle := *plan
	idle.Waves = nil
	return b.Backend.Compile(&idle)
}

// BenchmarkHost times all that detection does beside the network.
func BenchmarkHost(b *testing.B) {
	const seconds = 600
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	spec, err := model.Named("efficrnn-tiny")
	must(err)
	spec.Classes = []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}
	m, err := model.New(spec, 1)
	must(err)
	d, err := New(m, idleBackend{cpu.New()})
	must(err)
	defer d.Close()
	clip, long := filepath.Join(b.TempDir(), "clip.wav"), filepath.Join(b.TempDir(), "long.wav")
	must(audio.WriteWAV(clip, bursts(10*rate), rate))
	must(audio.WriteWAV(long, bursts(seconds*rate), rate))
	for name, sources := range map[string][]Source{
		"clips":   slices.Repeat([]Source{File(clip)}, seconds/10),
		"long":    {File(long)},
		"buffers": slices.Repeat([]Source{mono(bursts(10 * rate))}, seconds/10),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(d.ScoreAll(b.Context(), sources, func(r Result) error { return r.Err }))
			}
			b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "x-real-time")
		})
	}
}
