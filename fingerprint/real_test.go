package fingerprint

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/audio"
)

// The waveforms of the two pairs correlate at 0.96 and 0.88, so their collections hold one recording twice.
func TestRealRecordingsMatchOnlyTheirCopies(t *testing.T) {
	sounds, _ := filepath.Glob("../../shared/esc10/*/*.ogg")
	field, _ := filepath.Glob("../../shared/field/*/*/*.flac")
	if sounds == nil || field == nil {
		t.Skip("the recordings in ../shared are absent")
	}
	paths := slices.Concat(sounds, field)
	sketches, prints, block := make([]*Sketch, len(paths)), make([]Print, len(paths)), make([]float32, rate)
	for i, path := range paths {
		reader, err := audio.Open(path, rate)
		if err != nil {
			t.Fatal(err)
		}
		for sketches[i] = NewSketch(rate); err == nil; {
			var n int
			n, err = reader.Read(block)
			sketches[i].Add(block[:n])
		}
		reader.Close()
		prints[i] = sketches[i].Print()
	}
	var matched []string
	index := NewIndex(prints)
	for i, s := range sketches {
		if found := slices.Collect(index.Find(s)); !slices.Equal(found, []int{i}) {
			matched = append(matched, filepath.Base(paths[i]))
		}
	}
	if got := strings.Join(matched, " "); got != "2-28314-A.ogg 2-30322-A.ogg d0018.flac d0051.flac" {
		t.Errorf("these do not match themselves alone: %s", got)
	}
}
