// Package output writes the files that a user asked for. Each is written as PATH.unfinished and renamed when it is
// complete, so an old result survives a failure, and a long job's results so far can be read.
//
// It does not use renameio, which hides the unfinished file under a random name, and waits for the disk once for each
// file: that takes longer than detecting the events of a clip.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path by what write gives. If write fails midway, the error says where its output is.
func Write(path string, write func(io.Writer) error) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		return file.Commit()
	}
	if info, _ := file.Stat(); file.target != "" && info != nil && info.Size() > 0 {
		return errors.Join(fmt.Errorf("%w; what was written so far is in %s", err, file.Name()), file.Close())
	}
	return errors.Join(err, file.Discard())
}

// WriteFile replaces the file at path by data.
func WriteFile(path string, data []byte) error {
	return Write(path, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

// A File is an output that is still being written.
type File struct {
	*os.File
	target string // empty for a pipe, a device or standard output, which is written to directly
}

// Create starts the file that will replace path. It follows links, and keeps the permissions of the old file.
func Create(path string) (*File, error) {
	cannotWrite := func(err error) error {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err)) // unwrapped, or the path would be named twice
	}
	mode := fs.FileMode(0o666)
	if existing, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		info, err := existing.Stat()
		if err == nil && !info.Mode().IsRegular() {
			return &File{File: existing}, nil
		}
		if err = cmp.Or(err, existing.Close()); err != nil {
			return nil, cannotWrite(err)
		}
		if isStdout(info) {
			return &File{File: os.Stdout}, nil
		}
		path, mode = FollowLinks(path), info.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, cannotWrite(err)
	}
	file, err := os.OpenFile(path+".unfinished", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return nil, cannotWrite(err)
	}
	return &File{file, path}, nil
}

// Commit closes the file and puts it in place.
func (f *File) Commit() error {
	if err := f.Close(); err != nil || f.target == "" {
		return err
	}
	return os.Rename(f.Name(), f.target)
}

// Discard closes the file and removes it.
func (f *File) Discard() error {
	if err := f.Close(); f.target == "" {
		return err
	}
	return os.Remove(f.Name())
}

// isStdout recognises /dev/stdout also when the shell has sent it to a regular file.
func isStdout(info fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(info, stdout)
}

// IsStream reports whether path exists but cannot be replaced: a pipe, a device, standard output, or a folder.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || isStdout(info))
}

// IsFolder reports whether there is a folder at path.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// FollowLinks returns the path of the file that writing to path replaces.
func FollowLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
