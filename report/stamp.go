package report

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/resct/resct-gpu/model"
)

// FileName is the name of the report in a run folder.
const FileName = "report.html"

// A Stamp at the top of a page says what it was made of.
type Stamp struct {
	Model   string // the [ModelDigest] of its only run; empty if it has several, or lacked the data
	NoAudio bool
}

var stampPattern = regexp.MustCompile(`^<!doctype html>\n<html lang="en" data-resct-gpu-report="(\w*)" data-no-audio="(true|false)">`)

// ReadStamp returns the stamp of the report at path, or none if the place is free. Any other file there is an error.
func ReadStamp(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return Stamp{}, nil
	} else if err != nil {
		return Stamp{}, err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return Stamp{}, err
		}
		defer file.Close()
		head, _ := io.ReadAll(io.LimitReader(file, 200)) // what cannot be read is not known to be a report
		if match := stampPattern.FindSubmatch(head); match != nil {
			return Stamp{string(match[1]), string(match[2]) == "true"}, nil
		}
	}
	return Stamp{}, fmt.Errorf("%s is not a report, and is left as it is", path)
}

// ModelDigest changes with a run's model, and is empty if there is none.
func ModelDigest(dir string) string {
	file, err := os.ReadFile(model.Path(dir))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(file))
}
