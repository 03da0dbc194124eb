package evaluate

import (
	"maps"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

func TestClipsInDifferentFoldersStayApart(t *testing.T) {
	truth := metrics.Events{"north/1.wav": nil, "south/1.wav": nil, "2.wav": nil}
	byClip, unlisted, err := matchClips("x", map[string]int{"data/north/1": 1, "west/1.wav": 2, "old/2.wav": 3, "2.flac": 4}, truth)
	if err != nil || !maps.Equal(byClip, map[string]int{"north/1.wav": 1, "2.wav": 4}) || !slices.Equal(unlisted, []string{"old/2.wav", "west/1.wav"}) {
		t.Errorf("got %v, %v, %v", byClip, unlisted, err)
	}
	if _, _, err := matchClips("x", map[string]int{"1.wav": 1}, truth); err == nil {
		t.Error("1.wav was matched, though it may be either")
	}
}
