package detect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/metrics"
)

// stereoWAV rounds to 16 bits.
func stereoWAV(left, right []float32) []byte {
	frames, rounded := make([]float32, 2*len(left)), make([]int16, 2*len(left))
	f32.Interleave2(frames, left, right)
	f32.Float32ToInt16Scale(rounded, frames, 1<<15)
	size := uint32(2 * len(rounded))
	content, _ := binary.Append([]byte("RIFF\x00\x00\x00\x00WAVEfmt "), binary.LittleEndian, []uint32{16, 2<<16 | 1, rate, 4 * rate, 16<<16 | 4, 0x61746164, size})
	content, _ = binary.Append(content, binary.LittleEndian, rounded)
	return content
}

func negated(samples []float32) []float32 {
	opposite := make([]float32, len(samples))
	f32.Neg(opposite, samples)
	return opposite
}

func TestOppositePhasesScoreAsOneChannel(t *testing.T) {
	d, sound := fixtureOf(t, "format2"), bursts(5*rate+123)
	clear(sound[2*rate : 2*rate+3*frameSamples])
	content := stereoWAV(sound, negated(sound))
	stream := func() Source { return Pipe("pipe", bytes.NewReader(content), nil) }
	want, err := d.Score(t.Context(), stream().Channel(1))
	if err != nil || !slices.Contains(want.Values[0], 0) {
		t.Fatalf("the first channel has no muted frame: %v", err)
	}
	err = d.ScoreAll(t.Context(), []Source{stream(), stream(), stream()}, func(r Result) error {
		if r.Err == nil && (!near(r.Scores.Values[0], want.Values[0]) || !slices.Equal(r.Scores.Edges, want.Edges)) {
			t.Errorf("recording %d scores %v, want %v", r.Index, r.Scores.Values[0], want.Values[0])
		}
		return r.Err
	})
	var live []float64
	err = errors.Join(err, d.Follow(t.Context(), stream(), func(p Part) error {
		if p.Err == nil {
			live = append(live, p.Scores.Values[0]...)
		}
		return p.Err
	}))
	if err != nil || !near(live, want.Values[0]) {
		t.Errorf("a live stream scores %v, %v", live, err)
	}
}

func TestDifferentChannelsGiveTheHigherScore(t *testing.T) {
	d, left := fixture(t), bursts(rate)
	right, frames := bursts(3 * rate)[2*rate:], make([]float32, 2*rate)
	f32.Interleave2(frames, left, right)
	got, err := d.Score(t.Context(), Buffer(&goaudio.Float32Buffer{Format: &goaudio.Format{NumChannels: 2, SampleRate: rate}, Data: frames}))
	want := score(t, d, left).Values[1]
	for i, other := range score(t, d, right).Values[1] {
		want[i] = max(want[i], other)
	}
	if err != nil || !near(got.Values[1], want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestClassesAboveARecordingsBandAreNotFound(t *testing.T) {
	d := fixture(t)
	m := d.model
	m.LowestHz = map[string]int{m.Classes[0]: 3000, m.Classes[1]: 5000}
	d.cutter = newCutter(&m)
	var results []Result
	err := d.ScoreAll(t.Context(), []Source{Buffer(audio.Mono(bursts(rate), 8000)), Buffer(audio.Mono(bursts(rate), 4000))}, func(r Result) error {
		results = append(results, r)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if r := results[0]; slices.Min(r.Scores.Values[0]) == 0 || slices.Max(r.Scores.Values[1]) != 0 || len(r.Warnings) != 1 || !strings.HasSuffix(r.Warnings[0], m.Classes[1]) {
		t.Errorf("at 8 kHz: %v and %q", r.Scores.Values, r.Warnings)
	}
	if r := results[1]; r.Scores != nil || r.Err == nil || !strings.Contains(r.Err.Error(), "above 3000 Hz") {
		t.Errorf("at 4 kHz: %v and %v", r.Scores, r.Err)
	}
}

// runArchive returns the table of a folder, and the log.
func runArchive(t *testing.T, folder string, o Options) (table, log string, err error) {
	t.Helper()
	var text strings.Builder
	m := fixture(t).model
	m.PostProcessing = metrics.DefaultPostProcessing()
	o.Events, o.Log, o.Device = folder+".tsv", &text, device.Options{Device: device.CPU}
	err = Archive(t.Context(), &m, []string{folder}, o)
	content, _ := os.ReadFile(o.Events)
	return string(content), text.String(), err
}

func writeFiles(t *testing.T, folder string, files map[string][]byte) {
	t.Helper()
	then := time.Unix(1e9, 0)
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(folder, 0o777), os.WriteFile(path, content, 0o666), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestArchiveKeepsWhatIsReadableAndNoticesEdits(t *testing.T) {
	folder, sound := filepath.Join(t.TempDir(), "in"), bursts(3*rate)
	whole := stereoWAV(sound, sound)
	writeFiles(t, folder, map[string][]byte{"cut.wav": whole[:44+8*rate], "whole.wav": whole})
	var tables []string
	for _, done := range []string{"", "1 of 2 recordings were done before"} {
		table, log, err := runArchive(t, folder, Options{})
		if err == nil || !strings.Contains(table, "\t2.000\t") || !strings.Contains(log, "cut.wav: truncated") || !strings.Contains(log, done) {
			t.Fatalf("%v\n%s%s", err, log, table)
		}
		tables = append(tables, table)
	}
	if tables[0] != tables[1] {
		t.Errorf("resuming gives another table: %q", tables)
	}
	time.Sleep(20 * time.Millisecond) // the file system's clock is coarse
	clear(whole[44:1000])
	writeFiles(t, folder, map[string][]byte{"whole.wav": whole})
	if _, log, _ := runArchive(t, folder, Options{}); strings.Contains(log, "done before") {
		t.Errorf("an edit that keeps the size, the time and the middle is not noticed:\n%s", log)
	}
}

func TestEachChannelIsARecording(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "in")
	writeFiles(t, folder, map[string][]byte{"x.wav": stereoWAV(bursts(rate), make([]float32, rate))})
	table, log, err := runArchive(t, folder, Options{Channel: EachChannel, Scores: folder + "-scores"})
	first, _ := os.ReadFile(folder + "-scores/x#1.tsv")
	second, _ := os.ReadFile(folder + "-scores/x#2.tsv")
	if err != nil || !strings.Contains(table, "x.wav#1\t") || !strings.Contains(table, "x.wav#2\t") || first == nil || second == nil || reflect.DeepEqual(first, second) {
		t.Errorf("%v\n%s%s", err, log, table)
	}
	if _, log, err := runArchive(t, folder, Options{Channel: 3, Overwrite: true}); err == nil || !strings.Contains(log, "2 channels, so there is no channel 3") {
		t.Errorf("%v\n%s", err, log)
	}
}
