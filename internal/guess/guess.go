// Package guess recognises the detections ("guesses") of earlier releases, which look just like labels. A hidden mark
// beside such a file lists the checksums of what detect wrote there, and stops matching once the file is edited.
// No such marks are written any more: today's detections show what they are in their content.
package guess

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Mark names the hidden file that marks the one at path.
func Mark(path string) string {
	folder, name := filepath.Split(path)
	return filepath.Join(folder, "."+name+".detected")
}

// Is reports whether a file is as an earlier release's detect wrote it.
func Is(path string) bool {
	checksums, err := os.ReadFile(Mark(path))
	if err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && bytes.Contains(checksums, fmt.Appendf(nil, "%x\n", sum.Sum(nil)))
}
