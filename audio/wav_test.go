package audio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	goaudio "github.com/go-audio/audio"
	"github.com/go-audio/wav"
)

func pack(values ...any) (packed []byte) {
	for _, value := range values {
		packed = must(binary.Append(packed, le, value))
	}
	return packed
}

func chunk(id string, body []byte) []byte {
	return pack([]byte(id), uint32(len(body)), body, make([]byte, len(body)%2))
}

func riff(chunks ...[]byte) []byte {
	return chunk("RIFF", append([]byte("WAVE"), slices.Concat(chunks...)...))
}

func formatBody(tag, channels, bits uint16, rate uint32) []byte {
	frame := channels * bits / 8
	return pack(tag, channels, rate, rate*uint32(frame), frame, bits)
}

func plainWAV(tag, channels, bits uint16, samples any) []byte {
	return riff(chunk("fmt ", formatBody(tag, channels, bits, 8000)), chunk("data", pack(samples)))
}

var (
	mono16     = chunk("fmt ", formatBody(tagInteger, 1, 16, 8000))
	twoSamples = pack([]int16{1 << 14, -1 << 15})
)

// readableWAVs all hold 0.5 and -1.
var readableWAVs = map[string][]byte{
	"8-bit":       plainWAV(tagInteger, 1, 8, []uint8{192, 0}),
	"24-bit":      plainWAV(tagInteger, 1, 24, []uint8{0, 0, 0x40, 0, 0, 0x80}),
	"32-bit":      plainWAV(tagInteger, 1, 32, []int32{1 << 30, -1 << 31}),
	"float32":     plainWAV(tagFloat, 2, 32, []float32{2, -1, -1, -1}),
	"float64":     plainWAV(tagFloat, 3, 64, []float64{0, 0.5, 1, -3, 0, 0}),
	"odd chunks":  riff(chunk("JUNK", []byte("odd")), mono16, chunk("data", twoSamples), chunk("LIST", []byte("after"))),
	"ffmpeg pipe": riff(mono16, pack([]byte("data"), uint32(math.MaxUint32), twoSamples)),
	"sox pipe":    riff(mono16, pack([]byte("data"), uint32(0x7ffff000), twoSamples)),
	"unfinished":  append(riff(mono16, chunk("data", nil)), twoSamples...),
	"extensible float": riff(
		chunk("fmt ", pack(formatBody(tagExtensible, 1, 32, 8000), []uint16{22, 32, 0, 0, tagFloat}, make([]byte, 14))),
		chunk("data", pack([]float32{0.5, -1}))),
	"RF64": pack([]byte("RF64\xff\xff\xff\xffWAVE"), chunk("ds64", pack([]uint64{0, 4, 2}, uint32(0))),
		mono16, []byte("data\xff\xff\xff\xff"), twoSamples, chunk("LIST", []byte("after"))),
}

func TestWAVForms(t *testing.T) {
	for name, content := range readableWAVs {
		t.Run(name, func(t *testing.T) {
			wantClose(t, must(readFile(saved(t, content))), []float32{0.5, -1}, 0)
		})
	}
}

func TestG711Extremes(t *testing.T) {
	aLaw := must(readFile(saved(t, plainWAV(tagALaw, 1, 8, []uint8{0xd5, 0x55, 0xaa, 0x2a}))))
	wantClose(t, aLaw, []float32{8.0 / 32768, -8.0 / 32768, 32256.0 / 32768, -32256.0 / 32768}, 0)
	muLaw := must(readFile(saved(t, plainWAV(tagMuLaw, 1, 8, []uint8{0xff, 0xfe, 0x80, 0x00}))))
	wantClose(t, muLaw, []float32{0, 8.0 / 32768, 32124.0 / 32768, -32124.0 / 32768}, 0)
}

func TestWAVRefusals(t *testing.T) {
	t.Setenv("PATH", "") // without ffmpeg
	whole := riff(mono16, chunk("data", twoSamples))
	for size := 4; size < len(whole); size++ {
		wantRefusal(t, saved(t, whole[:size]), "truncated")
	}
	for _, c := range []struct {
		cause   string
		content []byte
	}{
		{"empty", nil},
		{"empty", riff(mono16, chunk("data", nil), chunk("LIST", []byte("not samples")))},
		{"not audio", []byte("filename\tonset\n")},
		{"not audio", chunk("RIFF", []byte("WEBPVP8 "))},
		{"non-finite", plainWAV(tagFloat, 1, 32, []float32{0, float32(math.NaN())})},
		{"non-finite", plainWAV(tagFloat, 1, 64, []float64{math.Inf(-1), 0})},
		{"ADPCM", plainWAV(tagIMAADPCM, 1, 4, twoSamples)},
		{"0 channels", plainWAV(tagInteger, 0, 16, twoSamples)},
		{"no format chunk", riff(chunk("data", twoSamples))},
		{"0 Hz", riff(chunk("fmt ", formatBody(tagInteger, 1, 16, 0)), chunk("data", twoSamples))},
	} {
		wantRefusal(t, saved(t, c.content), c.cause)
	}
	wantRefusal(t, filepath.Join(t.TempDir(), "absent.wav"), "no such file")
}

func TestSizeThatWrappedAround(t *testing.T) {
	content := riff(mono16, chunk("data", twoSamples))
	h := must(readWAVHeader(bufio.NewReader(bytes.NewReader(content)), int64(len(content))+2<<32+100, nil))
	if want := int64(2<<32 + len(twoSamples)); h.dataSize != want {
		t.Errorf("%d bytes of samples, want %d", h.dataSize, want)
	}
}

func TestWrittenWAVAgreesWithGoAudio(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.wav")
	if err := WriteWAV(path, []float32{0, 0.25, -1, 2, 0.9 / 32768}, 22050); err != nil {
		t.Fatal(err)
	}
	theirs := must(wav.NewDecoder(bytes.NewReader(must(os.ReadFile(path)))).FullPCMBuffer())
	if !slices.Equal(theirs.Data, []int{0, 8192, -32768, 32767, 1}) || *theirs.Format != (goaudio.Format{NumChannels: 1, SampleRate: 22050}) {
		t.Errorf("go-audio reads %v, %v", theirs.Data, theirs.Format)
	}
	wantClose(t, must(readFile(path)), theirs.AsFloat32Buffer().Data, 0)
}

func FuzzWAV(f *testing.F) {
	for _, content := range readableWAVs {
		f.Add(content, false)
	}
	f.Fuzz(func(t *testing.T, content []byte, piped bool) {
		in := fileInput(bytes.NewReader(content), int64(len(content)), func(string) {})
		if piped {
			in = pipeInput(bytes.NewReader(content), in.warn)
		}
		s, err := openWAV(in)
		for frames := 0; err == nil; {
			var p packet
			p, err = s.next(nil)
			frames += p.frames
			if bytes.Contains(content, []byte("AudioMoth")) && frames > mostSamples {
				return // its silences are restored
			}
			if frames*s.format.NumChannels > len(content) && !bytes.Contains(content, []byte("AudioMoth")) || (p.frames == 0) == (err == nil) {
				t.Fatalf("%d frames from %d bytes, then %d with error %v", frames, len(content), p.frames, err)
			}
		}
	})
}

func BenchmarkStereo44kTo16k(b *testing.B) {
	const seconds = 10
	path := saved(b, riff(chunk("fmt ", formatBody(tagInteger, 2, 16, 44100)), chunk("data", bytes.Repeat(twoSamples, 44100*seconds))))
	dst := make([]float32, 16000*seconds+1)
	for b.Loop() {
		r := must(Open(path, 16000))
		if _, err := r.Read(dst); !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
		r.Close()
	}
	b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "x-realtime")
}
