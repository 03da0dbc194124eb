package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const unfinishedSuffix = ".unfinished"

// replaceFile leaves what is at path alone until write has succeeded. If write fails midway, its work is kept under
// a name that no one takes for a result.
func replaceFile(path string, write func(io.Writer) error) error {
	file, err := startReplacing(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		return file.commit()
	}
	if info, _ := file.Stat(); file.target != "" && info != nil && info.Size() > 0 {
		return errors.Join(fmt.Errorf("%w; what was written so far is in %s", err, file.Name()), file.Close())
	}
	return errors.Join(err, file.discard())
}

// A replacement is a file that will take the place of another.
type replacement struct {
	*os.File
	target string // empty for a pipe, a device or standard output, which is written to directly
}

func startReplacing(path string) (*replacement, error) {
	mode := fs.FileMode(0o666)
	if existing, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		info, err := existing.Stat()
		if err == nil && !info.Mode().IsRegular() {
			return &replacement{File: existing}, nil
		}
		if err = cmp.Or(err, existing.Close()); err != nil {
			return nil, cannotWrite(path, err)
		}
		if isStdout(info) {
			return &replacement{File: os.Stdout}, nil
		}
		path, mode = followLinks(path), info.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, cannotWrite(path, err)
	}
	file, err := os.OpenFile(path+unfinishedSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return &replacement{file, path}, nil
}

func (r *replacement) commit() error {
	if err := r.Close(); err != nil || r.target == "" {
		return err
	}
	return os.Rename(r.Name(), r.target)
}

func (r *replacement) discard() error {
	if err := r.Close(); r.target == "" {
		return err
	}
	return os.Remove(r.Name())
}

// isStdout holds for /dev/stdout, which may be a log file.
func isStdout(info fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(info, stdout)
}

// isStream holds for what exists but cannot be replaced: a pipe, a device, standard output, or a folder.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || isStdout(info))
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func makeFolderFor(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }

func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err)) // the cause, without a second path
}
