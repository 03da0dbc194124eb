package output

import (
	"cmp"
	"io"
	"os"
	"strings"
	"testing"
)

func TestWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	writing := func(text string, outcome error) func(io.Writer) error {
		return func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return cmp.Or(err, outcome)
		}
	}
	succeed(t, os.WriteFile("result", []byte("old"), 0o600))
	succeed(t, os.Symlink("result", "link"))

	requireError(t, Write("link", writing("half", io.ErrShortWrite)), "result.unfinished")
	if got := contents(t, "result") + " " + contents(t, "result.unfinished"); got != "old half" {
		t.Errorf("a failure left %q", got)
	}
	requireError(t, Write("other", writing("", io.ErrShortWrite)), "short write")
	requireError(t, Write("absent/result", writing("new", nil)), "cannot write absent/result: no such")
	succeed(t, Write(os.DevNull, writing("new", nil)))
	succeed(t, Write("link", writing("new", nil)))

	info, err := os.Stat("result")
	succeed(t, err)
	if files, _ := os.ReadDir("."); contents(t, "result") != "new" || info.Mode().Perm() != 0o600 || len(files) != 2 {
		t.Errorf("the result is %q with the mode %v, among %v", contents(t, "result"), info.Mode(), files)
	}
}

func TestALogOfStandardOutputIsNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("log", []byte("old "), 0o666))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	succeed(t, err)
	stdout := os.Stdout
	os.Stdout = log
	err = Write("log", func(out io.Writer) error { _, err := io.WriteString(out, "new"); return err })
	os.Stdout = stdout
	succeed(t, err)
	if got := contents(t, "log"); got != "old new" {
		t.Errorf("the log has %q", got)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	succeed(t, err)
	return string(data)
}
