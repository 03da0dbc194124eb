package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"testing"
)

func TestReplaceFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writing := func(text string, outcome error) func(io.Writer) error {
		return func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return cmp.Or(err, outcome)
		}
	}
	succeed(t, os.WriteFile("result", []byte("old"), 0o600))
	succeed(t, os.Symlink("result", "link"))

	requireText(t, fmt.Sprint(replaceFile("link", writing("half", io.ErrShortWrite))), "result.unfinished")
	if got := string(contents(t, "result")) + " " + string(contents(t, "result.unfinished")); got != "old half" {
		t.Errorf("a failure left %q", got)
	}
	requireText(t, fmt.Sprint(replaceFile("other", writing("", io.ErrShortWrite))), "short write")
	requireText(t, fmt.Sprint(replaceFile("absent/result", writing("new", nil))), "cannot write absent/result: no such")
	succeed(t, replaceFile(os.DevNull, writing("new", nil)))
	succeed(t, replaceFile("link", writing("new", nil)))

	info, err := os.Stat("result")
	succeed(t, err)
	if files, _ := os.ReadDir("."); string(contents(t, "result")) != "new" || info.Mode().Perm() != 0o600 || len(files) != 2 {
		t.Errorf("the result is %q with the mode %v, among %v", contents(t, "result"), info.Mode(), files)
	}
}
