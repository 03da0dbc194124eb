package picture

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/metrics"
)

func drawn(t *testing.T, s *Spectrogram, classes []string, events []metrics.Event) image.Image {
	t.Helper()
	var file bytes.Buffer
	if err := WritePNG(&file, strings.Repeat("long/", 200), s, classes, events); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func TestABriefToneAndItsEventLineUp(t *testing.T) {
	const rate, hertz = 4000, 500
	for _, seconds := range []int{4, 4000} {
		s, onset := NewSpectrogram(rate), seconds*3/4
		for second := range seconds {
			samples := make([]float32, rate)
			for i := 0; second == onset && i < rate/10; i++ {
				samples[i] = float32(math.Sin(2 * math.Pi * hertz * float64(i) / rate))
			}
			s.Add(samples)
		}
		if len(s.columns) > maxColumns || len(s.pending) > len(s.window) {
			t.Errorf("%d s take %d columns and %d samples", seconds, len(s.columns), len(s.pending))
		}

		event := metrics.Event{Onset: float64(onset), Offset: float64(onset) + 0.1, Label: "tone"}
		from, to := plotWidth*3/4, int(event.Offset/float64(seconds)*plotWidth)
		levels := s.Image(plotWidth, plotHeight).Pix
		loudest := slices.Index(levels, slices.Max(levels))
		if x, y := loudest%plotWidth, loudest/plotWidth; x < from-1 || x > to+1 || !(math.Abs(float64(y)-(1-s.heightOf(hertz))*plotHeight) < 3) {
			t.Errorf("%d s: the tone is at %d, %d", seconds, x, y)
		}
		picture := drawn(t, s, []string{"other", "tone"}, []metrics.Event{event})
		for x := range plotWidth {
			r, _, b, _ := picture.At(plotLeft+x, plotTop+plotHeight+gap+laneHeight/2).RGBA()
			if orange := r > b; x != to && orange != (from <= x && x <= to) || x == from && !orange {
				t.Fatalf("%d s: the lane is wrong at %d", seconds, x)
			}
		}
	}
}

func TestOddInputsHaveABoundedPicture(t *testing.T) {
	var classes []string
	var events []metrics.Event
	for class := range 500 {
		classes = append(classes, "ウグイス"+strconv.Itoa(class))
		events = append(events, metrics.Event{Offset: 9, Label: classes[class]})
	}
	for _, rate := range []int{1000, 384000} {
		s := NewSpectrogram(rate)
		s.Add([]float32{1})
		if height := drawn(t, s, classes, events).Bounds().Dy(); height != plotTop+plotHeight+gap+maxLanes*laneHeight+axisHeight {
			t.Errorf("the picture is %d pixels high", height)
		}
	}
	if !canWrite("Mönchsgrasmücke, сова") || canWrite(classes[0]) {
		t.Error("the typeface's letters are misjudged")
	}
}

func TestSteadyNoiseLooksSteady(t *testing.T) {
	const rate = 4000
	s, random, noise := NewSpectrogram(rate), rand.New(rand.NewPCG(1, 1)), make([]float32, 100*rate)
	for i := range noise {
		noise[i] = random.Float32() - 0.5
	}
	s.Add(noise)
	power := func(columns [][]float32) float64 { return float64(f32.Sum(slices.Concat(columns...))) }
	if ratio := power(s.columns[:100]) / power(s.columns[len(s.columns)-101:][:100]); !(math.Abs(ratio-1) < 0.05) {
		t.Errorf("the start has %g times the power of the end", ratio)
	}
}
