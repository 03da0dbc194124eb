package detect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/audio"
)

// Recording is an audio file, and its name in results.
type Recording struct {
	Path, Name string
	Channel    int // counted from 1; 0 is all
}

// Find lists the files named and the recordings at any depth in the folders named. A name is the path from the
// deepest folder that holds them all, so equal file names in different folders stay apart.
func Find(paths ...string) ([]Recording, error) {
	files, err := audio.List(paths...)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("there are no recordings (%s) in %s", audio.Formats, strings.Join(paths, ", "))
	}
	root, err := commonFolder(paths)
	if err != nil {
		return nil, err
	}
	var recordings []Recording
	seen := map[string]bool{}
	for _, file := range files {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		if !seen[absolute] {
			seen[absolute] = true
			// macOS stores accents apart from their letters; tables have them composed.
			recordings = append(recordings, Recording{Path: file, Name: norm.NFC.String(filepath.ToSlash(absolute[len(root):]))})
		}
	}
	return recordings, nil
}

// commonFolder returns an absolute path that ends with a separator.
func commonFolder(paths []string) (root string, err error) {
	const separator = string(filepath.Separator)
	for i, path := range paths {
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = strings.TrimSuffix(path, separator) + separator
		}
		if i == 0 {
			root, _ = filepath.Split(path)
		}
		for !strings.HasPrefix(path, root) {
			root, _ = filepath.Split(strings.TrimSuffix(root, separator))
		}
	}
	return root, nil
}
