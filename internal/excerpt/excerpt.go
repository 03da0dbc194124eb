// Package excerpt reads a small part of a file, to tell recordings apart without reading all of them.
package excerpt

import (
	"errors"
	"io"
	"os"
)

// Middle returns length bytes from the middle of a file, or all of a shorter one. The middle is used because recordings
// from one device often start and end alike. Caches and journals store checksums of it, so its position must not change.
func Middle(path string, length int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	middle := make([]byte, length)
	n, err := file.ReadAt(middle, max(info.Size()-int64(length), 0)/2)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return middle[:n], err
}
