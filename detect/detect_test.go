package detect

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// The fixture hears one second at a time, in 16 frames.
const rate, frameSamples, clipFrames = 16000, 1024, 16

func fixture(t *testing.T) *Detector {
	t.Helper()
	m, err := model.Load("../model/testdata/format1.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(m, cpu.New())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// bursts is noise whose level changes every few frames.
func bursts(samples int) []float32 {
	random, signal, level := rand.New(rand.NewPCG(1, 2)), make([]float32, samples), 0.0
	for i := range signal {
		if i%3000 == 0 {
			level = math.Pow(0.01, random.Float64())
		}
		signal[i] = float32(level * (random.Float64() - 0.5))
	}
	return signal
}

func mono(samples []float32) Source { return Buffer(audio.Mono(samples, rate)) }

func score(t *testing.T, d *Detector, samples []float32) *metrics.Scores {
	t.Helper()
	scores, err := d.Score(t.Context(), mono(samples))
	if err == nil {
		err = scores.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= 1e-5 })
}

// The scores are those of the release that wrote the file, and guard what its contents mean.
func TestFormat1KeepsItsScores(t *testing.T) {
	scores := score(t, fixture(t), bursts(rate))
	got := []float64{scores.Values[0][0], scores.Values[0][7], scores.Values[1][4], scores.Values[1][15]}
	if want := []float64{0.572886, 0.584870, 0.517679, 0.517261}; !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWindowsCoverEveryLength(t *testing.T) {
	c, random := fixture(t).cutter, rand.New(rand.NewPCG(3, 4))
	span := (2*clipFrames - c.overlap) * frameSamples
	lengths := []int{1, rate - 1, rate, rate + 1, clipFrames * frameSamples, clipFrames*frameSamples + 1, span - 1, span, span + 1}
	for range 200 {
		lengths = append(lengths, 1+random.IntN(6*rate))
	}
	for _, length := range lengths {
		ramp := make([]float32, length)
		for i := range ramp {
			ramp[i] = float32(i + 1)
		}
		var last window
		err := c.cut(mono(ramp), func(w window) bool {
			start := w.firstFrame * frameSamples
			heard := min(rate, length-start)
			if !slices.Equal((*w.samples)[:heard], ramp[start:][:heard]) || length > rate && slices.Contains((*w.samples)[:rate], 0) {
				t.Errorf("%d samples: the window at frame %d holds other samples, or padding", length, w.firstFrame)
			}
			if step := w.firstFrame - last.firstFrame; last.last || last.samples != nil && (step < 1 || step > clipFrames-c.overlap) {
				t.Errorf("%d samples: a window at frame %d follows one at %d", length, w.firstFrame, last.firstFrame)
			}
			last = w
			return true
		})
		frames := (length + frameSamples - 1) / frameSamples
		if err != nil || !last.last || last.frames != frames || last.firstFrame != max(frames-clipFrames, 0) {
			t.Errorf("%d samples: the last window is at frame %d of %d: %v", length, last.firstFrame, last.frames, err)
		}
	}
}

func TestLongRecordingIsItsWindowsFadedTogether(t *testing.T) {
	d, signal := fixture(t), bursts(20*frameSamples+rate+100)
	got := score(t, d, signal)
	if frames := len(got.Edges) - 1; frames != 36 || got.Edges[frames] != float64(len(signal))/rate || got.Edges[1] != 0.064 {
		t.Fatalf("the edges are %v", got.Edges)
	}
	first, second, last := score(t, d, signal[:rate]), score(t, d, signal[13*frameSamples:][:rate]), score(t, d, signal[20*frameSamples:][:rate])
	for c, values := range got.Values {
		faded := []float64{(3*first.Values[c][13] + second.Values[c][0]) / 4, (first.Values[c][15] + 3*second.Values[c][2]) / 4}
		if !near(values[:13], first.Values[c][:13]) || !near([]float64{values[13], values[15]}, faded) ||
			!near(values[16:20], second.Values[c][3:7]) || !near(values[29:], last.Values[c][9:]) {
			t.Errorf("class %d has the scores %v", c, values)
		}
	}
}

// A generated stream is silence, and ends with the given error.
type generated struct {
	left, read int
	end        error
	open       *atomic.Int32
}

func (g generated) source(int) (Stream, error) {
	g.open.Add(1)
	return &g, nil
}

func (g *generated) Read(samples []float32) (int, error) {
	n := min(len(samples), g.left)
	clear(samples)
	if g.left, g.read = g.left-n, g.read+n; n < len(samples) {
		return n, g.end
	}
	return n, nil
}

func (g *generated) Duration() float64 { return float64(g.read) / rate }
func (g *generated) Close()            { g.open.Add(-1) }

func TestRecordingsShareBatchesButNotScores(t *testing.T) {
	d, damage := fixture(t), errors.New("damaged")
	signals := [][]float32{bursts(100), nil, bursts(5 * rate), nil, bursts(rate), slices.Repeat([]float32{3e34}, 4000), bursts(rate + 2000)}
	var sources []Source
	for _, signal := range signals {
		sources = append(sources, mono(signal))
	}
	sources[1], sources[3] = File("absent.wav"), generated{left: 7 * rate, end: damage, open: new(atomic.Int32)}.source
	var results []Result
	err := d.ScoreAll(t.Context(), sources, func(r Result) error {
		results = append(results, r)
		return nil
	})
	if err != nil || len(results) != len(sources) || !errors.Is(results[1].Err, os.ErrNotExist) || !errors.Is(results[3].Err, damage) {
		t.Fatalf("got %+v, %v", results, err)
	}
	for _, i := range []int{0, 2, 4, 6} {
		r, want := results[i], score(t, d, signals[i])
		if r.Err != nil || r.Index != i || !slices.Equal(r.Scores.Edges, want.Edges) || !slices.EqualFunc(r.Scores.Values, want.Values, near) {
			t.Errorf("recording %d gave %+v, want %+v", i, r, want)
		}
	}
}

func TestStoppingClosesEverySource(t *testing.T) {
	var open atomic.Int32
	sources := slices.Repeat([]Source{generated{left: math.MaxInt, open: &open}.source}, 20)
	sources[0] = mono(bursts(rate))
	ctx, cancel := context.WithCancel(t.Context())
	for want, use := range map[error]func(Result) error{
		io.ErrClosedPipe: func(Result) error { return io.ErrClosedPipe },
		context.Canceled: func(Result) error { cancel(); return nil },
	} {
		during := t.Context()
		if errors.Is(want, context.Canceled) {
			during = ctx
		}
		if err := fixture(t).ScoreAll(during, sources, use); !errors.Is(err, want) || open.Load() != 0 {
			t.Errorf("got %v with %d sources open, want %v", err, open.Load(), want)
		}
	}
	cancel()
}

func TestMemoryDoesNotFollowTheAudio(t *testing.T) {
	const seconds = 600
	var before, after runtime.MemStats
	stream := generated{left: seconds * rate, end: io.EOF, open: new(atomic.Int32)}
	d := fixture(t)
	runtime.ReadMemStats(&before)
	scores, err := d.Score(t.Context(), stream.source)
	runtime.ReadMemStats(&after)
	if err != nil || scores.Edges[len(scores.Edges)-1] != seconds {
		t.Fatal(err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4*seconds*rate/2 {
		t.Errorf("%d bytes were allocated for %d of audio", allocated, 4*seconds*rate)
	}
}

func TestEqualFileNamesStayApart(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"site/a/x.wav", "site/ab/x.wav", "site/ab/notes.txt"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	absolute, _ := filepath.Abs("site/a/x.wav")
	for _, test := range [][2][]string{
		{{"site/a"}, {"x.wav"}},
		{{"site/a/x.wav", absolute}, {"x.wav"}},
		{{"site/"}, {"a/x.wav", "ab/x.wav"}},
		{{"site/a", "./site/ab/x.wav"}, {"a/x.wav", "ab/x.wav"}},
		{{"."}, {"site/a/x.wav", "site/ab/x.wav"}},
	} {
		recordings, err := Find(test[0]...)
		var names []string
		for _, r := range recordings {
			names = append(names, r.Name)
		}
		if err != nil || !reflect.DeepEqual(names, test[1]) {
			t.Errorf("%v gave %v, %v; want %v", test[0], names, err, test[1])
		}
	}
}
