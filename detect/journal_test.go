package detect

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func FuzzJournal(f *testing.F) {
	f.Add([]byte("\n" + `{"key":"k","files":["f"],"events":[{"onset":1,"offset":2,"label":"a"}]}` + "\n{\"key\":\"k\",\"fi"))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		j := journal{folder: folder}
		if err := cmp.Or(os.WriteFile(filepath.Join(folder, "0-of-1.done"), text, 0o666), j.load()); err != nil {
			t.Fatal(err)
		}
		for _, r := range j.records["k"] {
			if !json.Valid(text[r.offset:][:r.length]) {
				t.Errorf("%+v is no whole line", r)
			}
		}
	})
}
