package sweep

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/resct/resct-gpu/internal/output"
)

// Save writes the table beside the run folders, as NAME-results.md and NAME-results.csv. It returns the table even
// if that fails.
func (s *Sweep) Save() (*Table, error) {
	// Shards take turns, or one could put an older table over a newer one.
	lock := flock.New(filepath.Join(s.out, ".results.lock"), flock.SetPermissions(0o666))
	if err := errors.Join(os.MkdirAll(s.out, 0o777), lock.Lock()); err != nil {
		return s.Table(), err
	}
	t := s.Table()
	write := func(extension, text string) error {
		return output.WriteFile(filepath.Join(s.out, s.Name()+"-results"+extension), []byte(text))
	}
	return t, errors.Join(write(".md", t.Markdown()), write(".csv", t.CSV()), lock.Close())
}
