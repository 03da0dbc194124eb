package audio

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const longSeconds = 10

// longWAV is stereo noise at 44.1 kHz, with sudden changes of level that make encoders switch to short blocks.
func longWAV() []byte {
	random, samples := rand.New(rand.NewPCG(7, 8)), make([]int16, 2*longSeconds*44100)
	for i := range samples {
		samples[i] = int16(random.NormFloat64() * float64(20+i%20011/16000*3000))
	}
	return riff(chunk("fmt ", formatBody(tagInteger, 2, 16, 44100)), chunk("data", pack(samples)))
}

// encoded converts a file with ffmpeg.
func encoded(t *testing.T, source, options string) string {
	t.Helper()
	needFFmpeg(t)
	path := filepath.Join(t.TempDir(), "encoded")
	if out, err := exec.CommandContext(t.Context(), "ffmpeg", slices.Concat([]string{"-i", source}, strings.Fields(options), []string{path})...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", options, err, out)
	}
	return path
}

// eachLongFile also passes the seconds by which a length or a jump may be wrong.
func eachLongFile(t *testing.T, test func(t *testing.T, path string, slack float64)) {
	wav := saved(t, longWAV())
	t.Run("wav", func(t *testing.T) { test(t, wav, 0) })
	for options, slack := range map[string]float64{
		"-f flac": 0, "-f ogg -c:a libvorbis -page_duration 200000": 0, "-f ogg -c:a libvorbis -output_ts_offset 100": 0.03, "-f aiff": 0,
		"-f mp3": 0.05, "-f mp3 -q:a 2 -write_xing 0": 0.2, "-f mp3 -ar 12000 -b:a 64k": 0.1,
	} {
		t.Run(options, func(t *testing.T) { test(t, encoded(t, wav, options), slack) })
	}
}

func TestCoresDoNotChangeTheSamples(t *testing.T) {
	read := func(path string, cores int) []float32 {
		r := must(Open(path, 16000))
		defer r.Close()
		r.UseFastSums()
		first := must(r.ReadAtMost(20000))
		r.UseCores(cores)
		return append(first, must(r.ReadAtMost(mostSamples))...)
	}
	eachLongFile(t, func(t *testing.T, path string, _ float64) { wantClose(t, read(path, 3), read(path, 1), 0) })
	for _, f := range fixtures[1:] { // those that can be joined
		path := saved(t, bytes.Repeat(fixture(f.name), 30))
		wantClose(t, read(path, 3), read(path, 1), 0)
	}
}

func TestDamageEndsAllCoresAtOnePlace(t *testing.T) {
	samples := make([]float32, 6*batchSamples)
	samples[3*batchSamples+5] = float32(math.NaN())
	for _, cores := range []int{1, 4} {
		r := must(OpenBuffer(Mono(samples, 48000), 16000))
		r.UseCores(cores)
		if n, err := r.Read(make([]float32, mostSamples)); n != batchSamples || !errors.Is(err, errNonFinite) {
			t.Errorf("%d cores gave %d samples and %v", cores, n, err)
		}
		r.Close()
	}
}

func TestLengthAndJump(t *testing.T) {
	eachLongFile(t, func(t *testing.T, path string, slack float64) {
		whole := must(readFile(path))
		for _, seconds := range []float64{0, 0.1, 4, 9.5} {
			r := must(Open(path, 0))
			defer r.Close()
			rate := float64(r.Rate())
			if length := r.Length(); !(math.Abs(length-float64(len(whole))/rate) <= slack) {
				t.Errorf("the length is %g s", length)
			}
			if err := r.Jump(seconds); err != nil {
				t.Fatal(err)
			}
			rest := must(r.ReadAtMost(mostSamples))
			start := slices.Index(whole, rest[0])
			for start >= 0 && start < len(whole)-100 && !slices.Equal(whole[start:][:100], rest[:100]) {
				start++
			}
			if !(math.Abs(float64(start)/rate-seconds) <= slack) {
				t.Fatalf("a jump to %g s lands at %g", seconds, float64(start)/rate)
			}
			if missing := len(whole) - start - len(rest); missing < 0 || float64(missing)/rate > slack {
				t.Fatalf("%d samples are missing at the end", missing)
			}
			wantClose(t, rest, whole[start:][:len(rest)], 0)
		}
	})
}

func TestJumpsInOddFiles(t *testing.T) {
	sound := bytes.Repeat(twoSamples, 80000) // 20 s
	for name, c := range map[string]struct {
		content []byte
		seconds float64
	}{
		"left at 44": {statedWAV(44, sound), 20},
		"cut off":    {statedWAV(2*len(sound), sound), 20},
		"large tag":  {statedWAV(len(sound), sound, chunk("id3 ", sound)), 20},
		"chained":    {bytes.Repeat(fixture("sweep_16000.ogg"), 40), 20},
	} {
		path := saved(t, c.content)
		for _, seconds := range []float64{15, 30} {
			r := must(Open(path, 1000))
			length, jumpErr := r.Length(), r.Jump(seconds)
			n, err := r.Read(make([]float32, mostSamples))
			if length != c.seconds || jumpErr != nil || n != int(1000*max(c.seconds-seconds, 0)) || errors.Is(err, io.EOF) == (name == "cut off") {
				t.Errorf("%s: %g s long, with %d samples after %g s, and %v, %v", name, length, n, seconds, jumpErr, err)
			}
			r.Close()
		}
	}
}
