package report

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/resct/resct-gpu/internal/output"
)

// NoAudioFile, in the folder of a run or of a sweep, keeps the sound of the recordings out of all reports on its runs.
const NoAudioFile = "no-audio.txt"

// KeepAudioOut makes the folder if need be, and puts the [NoAudioFile] in it. undo removes what it made, for a job
// that could not begin.
func KeepAudioOut(dir string) (undo func(), err error) {
	var made []string
	for path := filepath.Join(dir, NoAudioFile); isAbsent(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		made = append(made, path)
	}
	undo = func() {
		for _, path := range made {
			_ = os.Remove(path) // spares folders that hold anything
		}
	}
	if made == nil {
		return undo, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return undo, err
	}
	return undo, os.WriteFile(made[0], []byte("Reports on what is in this folder leave out the sound of the recordings, unless they are made with --audio.\n"), 0o666)
}

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// keepsAudioOut asks the run's folder, that of its sweep, and its page, which is all that earlier releases left.
func keepsAudioOut(run string) bool {
	run, _ = filepath.Abs(run) // fails only without a working folder, where the run cannot be read
	run = output.FollowLinks(run)
	return !isAbsent(filepath.Join(run, NoAudioFile)) || !isAbsent(filepath.Join(run, "..", "..", NoAudioFile)) ||
		readStamp(filepath.Join(run, FileName)).NoAudio
}
