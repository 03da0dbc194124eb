package audio

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	goaudio "github.com/go-audio/audio"
)

func readPipe(content []byte, raw *goaudio.Format) ([]float32, error) {
	r, err := OpenPipe("pipe", iotest.OneByteReader(bytes.NewReader(content)), raw, 0)
	if err != nil {
		return nil, err
	}
	return r.ReadAtMost(mostSamples)
}

func TestPipesGiveWhatFilesDo(t *testing.T) {
	for _, content := range readableWAVs {
		wantClose(t, must(readPipe(content, nil)), []float32{0.5, -1}, 0)
	}
	wantClose(t, must(readPipe(append(twoSamples, 7), &goaudio.Format{NumChannels: 2, SampleRate: 8000})), []float32{-0.25}, 0)
}

func TestPipedLengthIsAnEstimate(t *testing.T) {
	declared := plainWAV(tagInteger, 1, 16, make([]int16, 100))
	for content, want := range map[string]int{
		string(slices.Concat(declared, twoSamples)): 102,
		string(declared[:len(declared)-4]):          98,
		string(declared[:len(declared)-40]):         0,
	} {
		if got, err := readPipe([]byte(content), nil); len(got) != want || errors.Is(err, errTruncated) != (want == 0) {
			t.Errorf("got %d samples and %v, want %d", len(got), err, want)
		}
	}
}

func TestPipeWaitsForNoMoreThanItNeeds(t *testing.T) {
	in := io.MultiReader(bytes.NewReader(readableWAVs["ffmpeg pipe"]), iotest.ErrReader(io.ErrNoProgress))
	if n, err := must(OpenPipe("pipe", in, nil, 0)).Read(make([]float32, 2)); n != 2 || err != nil {
		t.Errorf("got %d samples and %v", n, err)
	}
}
