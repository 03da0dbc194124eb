package wording

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "clip"), "0 clips"},
		{Count(1, "class"), "1 class"},
		{Count(2, "class"), "2 classes"},
		{Abridge(nil), ""},
		{Abridge([]string{"Baby cry, infant cry", "Café", "a\x1b[2J"}), `"Baby cry, infant cry", Café, "a\x1b[2J"`},
		{Abridge(strings.Split("abcdefghijklmn", "")), "a, b, c, d, e, f, g, h, i, j, k, l and 2 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
