// Package excerpt reads a small part of a file, to tell recordings apart without reading all of them.
package excerpt

import "os"

// Middle fills a buffer from the middle of a file, or gives all of a shorter one. The middle is used because recordings
// from one device often start and end alike. Caches and journals store checksums of it, so its position must not change.
func Middle(path string, buffer []byte) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	middle := buffer[:min(int64(len(buffer)), info.Size())]
	_, err = file.ReadAt(middle, (info.Size()-int64(len(middle)))/2)
	return middle, err
}
