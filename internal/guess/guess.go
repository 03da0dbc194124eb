// Package guess distinguishes files of detections ("guesses") from a person's labels, which have the same forms and
// names. This keeps detect from replacing labels, and keeps detections from being trained on or scored against.
//
// A hidden mark beside a file lists the checksums of what detect wrote there. It still matches in a copy of the folder,
// and stops matching once the file is edited.
package guess

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// Mark names the hidden file that marks the one at path.
func Mark(path string) string {
	folder, name := filepath.Split(path)
	return filepath.Join(folder, "."+name+".detected")
}

// Write calls write with out, and adds the checksum of what it wrote to the mark of path. The caller then moves the
// result to path. Earlier checksums stay, so the file is marked both before and after that move.
func Write(path string, out io.Writer, write func(io.Writer) error) error {
	sum := sha256.New()
	if err := write(io.MultiWriter(out, sum)); err != nil || isListed(path, sum) {
		return err
	}
	mark, err := os.OpenFile(Mark(path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = mark.Write(line(sum))
	return errors.Join(err, mark.Close())
}

// Is reports whether a file is as detect wrote it.
func Is(path string) bool {
	if _, err := os.Stat(Mark(path)); err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && isListed(path, sum)
}

func isListed(path string, sum hash.Hash) bool {
	lines, _ := os.ReadFile(Mark(path)) // a missing mark lists nothing
	return bytes.Contains(lines, line(sum))
}

func line(sum hash.Hash) []byte { return fmt.Appendf(nil, "%x\n", sum.Sum(nil)) }
