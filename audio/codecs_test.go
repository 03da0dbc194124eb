package audio

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/audio/internal/mp3"
	"github.com/resct/resct-gpu/audio/internal/vorbis"
)

// sweep is the mono mix of the files in testdata: half a second of a rising tone that swells and fades.
func sweep(rate int) []float32 {
	samples := make([]float32, rate/2)
	for i := range samples {
		t := float64(i) / float64(rate)
		samples[i] = float32(0.4 * math.Sin(2*math.Pi*(200*t+1500*t*t)) * math.Sin(2*math.Pi*t))
	}
	return samples
}

var fixtures = []struct {
	name      string
	rate      int
	tolerance float64
}{
	{"sweep_24000.flac", 24000, 1.0 / (1 << 15)},
	{"sweep_16000.ogg", 16000, 0.03},
	{"sweep_44100_96.mp3", 44100, 0.03},
	{"sweep_22050_80.mp3", 22050, 0.03},
	{"sweep_22050_160.mp3", 22050, 0.03},
	{"sweep_8000_32.mp3", 8000, 0.03},
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// saved names every file .wav, as the content alone must decide.
func saved(t testing.TB, content ...[]byte) string {
	path := filepath.Join(t.TempDir(), "clip.wav")
	if err := os.WriteFile(path, slices.Concat(content...), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantClose(t *testing.T, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d samples, want %d", len(got), len(want))
	}
	for i := range got {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("sample %d is %v, want %v within %g", i, got[i], want[i], tolerance)
		}
	}
}

func TestCodecsAreAligned(t *testing.T) {
	id3v2 := append([]byte("ID3\x03\x00\x00\x00\x00\x01\x00"), bytes.Repeat([]byte{0xff, 0xfb, 0x90, 0}, 32)...)
	id3v1 := append([]byte("TAG\xff\xfb\x90\x00"), make([]byte, 121)...)
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) {
			for _, path := range []string{saved(t, fixture(f.name)), saved(t, id3v2, fixture(f.name), id3v1)} {
				wantClose(t, must(readFile(path)), sweep(f.rate), f.tolerance)
			}
		})
	}
}

func TestMP3InsideWAV(t *testing.T) {
	path := saved(t, riff(chunk("fmt ", formatBody(tagMP3, 1, 0, 8000)), chunk("data", fixture("sweep_8000_32.mp3")), chunk("LIST", []byte("INFO"))))
	wantClose(t, must(readFile(path)), sweep(8000), 0.03)
}

func TestAgreementWithFFmpeg(t *testing.T) {
	wav := saved(t, noiseWAV(1))
	forms := []string{
		"-f flac -compression_level 0", "-f flac -compression_level 12 -sample_fmt s32 -af volume=0.7", "-f flac -max_prediction_order 32 -min_prediction_order 13",
		"-f flac -frame_size 17 -ac 3", "-f flac -ch_mode right_side", "-f flac -ch_mode left_side -sample_fmt s32", "-f flac -ch_mode mid_side",
		"-f mp3 -b:a 320k -joint_stereo 0", "-f mp3 -ac 1 -ar 24000", "-f mp3 -ac 1",
		"-f ogg -c:a libvorbis -q:a 10", "-f ogg -c:a libvorbis -q:a -1", "-f ogg -c:a libvorbis -ar 8000 -ac 1", "-f ogg -c:a libvorbis -ac 6",
	}
	for _, rate := range []int{8000, 11025, 12000, 16000, 22050, 32000, 48000} {
		forms = append(forms, fmt.Sprint("-f mp3 -id3v2_version 0 -q:a 2 -ar ", rate))
	}
	paths := encoded(t, []string{wav}, forms...)
	for _, bits := range []byte{0x50, 0x70} { // intensity stereo, without and with mid/side, which LAME never writes
		content := must(os.ReadFile(paths[len(paths)-1]))
		for frame := content; mp3.HeaderOf(frame).IsValid(); frame = frame[mp3.HeaderOf(frame).Size():] {
			frame[3] = frame[3]&15 | bits
		}
		paths, forms = append(paths, saved(t, content)), append(forms, fmt.Sprintf("stereo mode %#x", bits))
	}
	for i, path := range encoded(t, paths, slices.Repeat([]string{"-f wav -c:a pcm_f32le"}, len(paths))...) {
		t.Run(forms[i], func(t *testing.T) {
			got, want, tolerance := must(readFile(paths[i])), must(readFile(path)), 3e-6
			if strings.Contains(forms[i], "flac") {
				tolerance = 0
			} else if strings.Contains(forms[i], "ogg") && len(want) > len(got)-1024 { // ffmpeg may drop the last block
				got = got[:min(len(got), len(want))]
			}
			wantClose(t, got, want, tolerance)
		})
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, f := range fixtures {
		content := fixture(f.name)
		for size := len(content) - 1; size > len(content)/2; size -= 53 {
			wantRefusal(t, saved(t, content[:size]), "truncated")
		}
	}
	ogg := fixture("sweep_16000.ogg")
	wantRefusal(t, saved(t, ogg[:bytes.LastIndex(ogg, []byte("OggS"))]), "truncated")
	mp3 := fixture("sweep_44100_96.mp3")
	wantRefusal(t, saved(t, mp3[:bytes.LastIndex(mp3, mp3[:2])]), "truncated")
}

func TestJoinedFilesAreReadToTheEnd(t *testing.T) {
	ogg := fixture("sweep_16000.ogg")
	wantClose(t, must(readFile(saved(t, ogg, ogg))), slices.Repeat(sweep(16000), 2), 0.03)
	flac := fixture("sweep_24000.flac")
	frames := flac[bytes.Index(flac, []byte{0xff, 0xf8}):] // whose numbers start again
	wantClose(t, must(readFile(saved(t, flac, frames))), slices.Repeat(sweep(24000), 2), 1.0/(1<<15))
	mp3 := fixture("sweep_44100_96.mp3")
	if n := len(must(readFile(saved(t, mp3, mp3)))); n < 44100 {
		t.Errorf("two half seconds of MP3 gave %d samples", n)
	}
	wantRefusal(t, saved(t, mp3, []byte("garbage"), mp3), "damaged")
	wantRefusal(t, saved(t, mp3, fixture("sweep_22050_80.mp3")), "changes its sampling rate")
}

func TestDamageNeverPanics(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, f := range fixtures {
		refused := 0
		for range 40 {
			content := fixture(f.name)
			for range 20 {
				content[rng.IntN(len(content))] ^= 1 << rng.IntN(8)
			}
			if _, err := readFile(saved(t, content)); err != nil {
				refused++
			}
		}
		if hasChecksums := filepath.Ext(f.name) != ".mp3"; hasChecksums && refused != 40 {
			t.Errorf("%s: only %d of 40 damaged copies were refused", f.name, refused)
		}
	}
}

// FuzzVorbis works beneath the pages, whose checksums would stop nearly every change.
func FuzzVorbis(f *testing.F) {
	pages, packets := oggPages{input: pipeInput(bytes.NewReader(fixture("sweep_16000.ogg")), nil)}, [6][]byte{}
	if err := pages.readPage(); err != nil {
		f.Fatal(err)
	}
	for i := range packets {
		packets[i] = must(pages.packet(nil))
	}
	f.Add(packets[0], packets[2], packets[4], packets[5])
	f.Fuzz(func(t *testing.T, identification, description, first, second []byte) {
		setup, err := vorbis.NewSetup(identification, description)
		if err != nil {
			return
		}
		b, last := new(batch), 0
		c := &codec{isFloat: true, newDecoder: func() decoder { return setup.NewDecoder() }}
		for _, data := range [][]byte{first, second, first} {
			if block, err := setup.BlockSize(data); err == nil {
				frames := min(last, 1) * (last + block) / 4
				b.packets, last = append(b.packets, packet{c, data, frames, 0, frames}), block
			}
		}
		if b.decode(setup.Channels); b.err != nil {
			t.Fatal(b.err)
		}
	})
}
