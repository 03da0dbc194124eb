package evaluate

import (
	"maps"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

func TestClipsInDifferentFoldersStayApart(t *testing.T) {
	truth := metrics.Events{"north/1.wav": nil, "south/1.wav": nil, "2.wav": nil}
	clipOf, unlisted, err := matchClips("x", []string{"data/north/1", "west/1.wav", "old/2.wav", "2.flac"}, truth)
	if err != nil || !maps.Equal(clipOf, map[string]string{"data/north/1": "north/1.wav", "2.flac": "2.wav"}) || !slices.Equal(unlisted, []string{"old/2.wav", "west/1.wav"}) {
		t.Errorf("got %v, %v, %v", clipOf, unlisted, err)
	}
	if _, _, err := matchClips("x", []string{"1.wav"}, truth); err == nil {
		t.Error("1.wav was matched, though it may be either")
	}
}
