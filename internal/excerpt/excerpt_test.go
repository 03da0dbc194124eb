package excerpt

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMiddle(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("abcdefg"), 0o600); err != nil {
		t.Fatal(err)
	}
	for length, want := range map[int]string{2: "cd", 3: "cde", 7: "abcdefg", 100: "abcdefg"} {
		if got, err := Middle(path, make([]byte, length)); err != nil || string(got) != want {
			t.Errorf("%d bytes: got %q, %v; want %q", length, got, err, want)
		}
	}
}
