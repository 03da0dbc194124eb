package features

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
)

const samplesDrawn = 40000

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g", name, got, want)
	}
}

func TestResolutionsAreLogGaussian(t *testing.T) {
	random, reference := rand.New(rand.NewPCG(1, 2)), Default(128).Reference()
	var sum, squares float64
	for range samplesDrawn {
		r := Policy{RateRatio: 1.25, WindowRatio: 1}.Draw(reference, random)
		if r.Window != 2048 || r.Rate < 8000 || r.Rate > 32000 {
			t.Fatalf("drew %+v", r)
		}
		x := math.Log(r.Rate / 16000)
		sum, squares = sum+x, squares+x*x
	}
	near(t, "the mean", sum/samplesDrawn, 0, 0.004)
	near(t, "the deviation", math.Sqrt(squares/samplesDrawn), math.Log(1.25), 0.004)
}

func TestMixupDraws(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sum, products float64
	for range samplesDrawn {
		blend := Mixup{Probability: 0.5, Alpha: 0.2}.Draw(random, 3, 0, 2)
		slices.Sort(blend.Partners[:3])
		slices.Sort(blend.Partners[3:])
		if !slices.Equal(blend.Partners, []int{0, 1, 2, 3, 4}) {
			t.Fatalf("partners left their groups: %v", blend.Partners)
		}
		sum, products = sum+blend.Share, products+blend.Share*(1-blend.Share)
	}
	// Under Beta(α, α), the mean of λ(1 − λ) is α/(4α + 2).
	near(t, "the mean share", sum/samplesDrawn, 0.75, 0.006)
	near(t, "the mean of λ(1 − λ)", products/samplesDrawn, 0.5*0.2/2.8, 0.001)
}

func TestLabelsMixWithinTheirRun(t *testing.T) {
	g := graph.New()
	mix := NewMix(g, 1, 4)
	mixed := mix.Labels(g.Constant(graph.Float32, []float32{1, 0, 0, 1}, 2, 2)).Keep()
	p, err := g.Load(cpu.New())
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	mix.Fill(p, Blend{Share: 0.75, Partners: []int{0, 2, 1, 3}})
	if err := p.Run(); err != nil {
		t.Fatal(err)
	}
	if got, err := p.Read(mixed); err != nil || !slices.Equal(got, []float32{0.75, 0.25, 0.25, 0.75}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMovingTheCornerWithTheRateIsLikeSlowingTheAudio(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(1, 2)), make([]float32, 8000)
	for i := range noise {
		noise[i] = float32(0.1 * random.NormFloat64())
	}
	var got [2][]float32
	for i, speed := range []int{1, 16} {
		s := Default(64)
		s.Rate, s.MelCorner = speed*s.Rate, speed*SpeechCorner
		levels, err := s.Compute(&goaudio.Float32Buffer{Format: &goaudio.Format{NumChannels: 1, SampleRate: s.Rate}, Data: noise}, cpu.New())
		if err != nil {
			t.Fatal(err)
		}
		got[i] = levels.Float32s()
	}
	for i := range got[0] {
		near(t, "a feature", float64(got[1][i]), float64(got[0][i]), 1e-4)
	}
}

func TestToneLandsInItsBandAndFrames(t *testing.T) {
	const rate, hertz, bands = 44100, 1000, 64
	tone := &goaudio.Float32Buffer{Format: &goaudio.Format{NumChannels: 1, SampleRate: rate}, Data: make([]float32, 2*rate)}
	for i := rate; i < 2*rate; i++ {
		tone.Data[i] = float32(math.Sin(2 * math.Pi * hertz * float64(i) / rate))
	}
	got, err := Default(bands).Compute(tone, cpu.New())
	if err != nil || !slices.Equal(got.Shape(), []int{bands, 126}) {
		t.Fatalf("got %v, %v", got, err)
	}
	values := got.Float32s()
	var silent, sounding []float32
	for band := range slices.Chunk(values, 126) {
		silent, sounding = append(silent, band[20]), append(sounding, band[100])
	}
	loudest := slices.Index(sounding, slices.Max(sounding))
	near(t, "the tone's band", float64(loudest), math.Log(1+hertz/700.0)/math.Log(1+8000/700.0)*(bands+1)-1, 0.5)
	near(t, "the silence before it", float64(slices.Max(silent)), -1, 0)
	near(t, "the highest value", float64(slices.Max(values)), 1, 1e-6)

	tone.Data = tone.Data[:100]
	if _, err := Default(bands).Compute(tone, cpu.New()); err == nil {
		t.Error("a recording shorter than half a window passed")
	}
}

func TestTheLongestRecordingFollowsTheMemory(t *testing.T) {
	for _, c := range []struct{ rate, hop, seconds int }{{16_000, 256, 3600}, {48_000, 256, 3600}, {250_000, 128, 571}, {1_000_000, MinHop, 7}} {
		s := Default(128)
		if s.Rate, s.Hop = c.rate, c.hop; s.MaxComputeSeconds() != c.seconds {
			t.Errorf("%+v: got %d s", c, s.MaxComputeSeconds())
		}
		if _, err := s.Compute(audio.Mono(make([]float32, 100*c.seconds+1), 100), cpu.New()); err == nil {
			t.Errorf("%+v: a longer recording passed", c)
		}
	}
}
