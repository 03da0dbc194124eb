package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestPathsOfOtherSystemsAreExplained(t *testing.T) {
	for path, want := range map[string]string{`C:\Users\me`: "with /", `D:\data`: "with /", `..\birds`: "with /", "~/clips": "the whole path"} {
		var c Config
		if got := fmt.Sprint(c.Decode("a.toml", `data.cache = "`+path+`"`)); !strings.HasPrefix(got, "a.toml:1: ") || !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
