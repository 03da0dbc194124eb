package filename

import (
	"slices"
	"testing"

	"github.com/resct/resct-gpu/audio"
)

func TestFind(t *testing.T) {
	known := []string{"a.flac", "B.wav", "b.wav", "north/c.1.wav", "north/d.wav", "south/d.wav", "caf\u00e9.wav"}
	index := NewIndex("data/strong/", known, audio.HasExtension)
	for name, want := range map[string][]string{
		"a.wav": {"a.flac"}, "A": {"a.flac"}, "./a.flac": {"a.flac"}, "strong/a.wav": {"a.flac"}, "other/a.wav": nil,
		"b.wav": {"b.wav"}, "./b.wav": {"b.wav"}, "b.WAV": {"B.wav", "b.wav"}, "c.1": {"north/c.1.wav"}, "c.2": nil, "south/c.1.wav": nil,
		"d.wav": {"north/d.wav", "south/d.wav"}, `C:\Data\Strong\south\d.wav`: {"south/d.wav"}, "cafe\u0301.wav": {"caf\u00e9.wav"},
	} {
		if got := index.Find(name); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", name, got, want)
		}
	}
	if got := NewIndex("", known, audio.HasExtension).Find("/other/a.wav"); !slices.Equal(got, []string{"a.flac"}) {
		t.Errorf("without a folder, a longer path finds %q", got)
	}
}
