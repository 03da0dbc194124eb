package main

import (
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
	mode := fs.FileMode(0o666)
	if existing, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		defer existing.Close()
		info, err := existing.Stat()
		if err != nil {
			return cannotWrite(path, err)
		}
		if !info.Mode().IsRegular() { // a pipe or a device
			return write(existing)
		}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		mode = info.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(path, err)
	}

	file, err := os.OpenFile(path+unfinishedSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		return os.Rename(file.Name(), path)
	}
	if info, _ := os.Stat(file.Name()); info != nil && info.Size() > 0 {
		return fmt.Errorf("%w; what was written so far is in %s", err, file.Name())
	}
	return errors.Join(err, os.Remove(file.Name()))
}

func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err)) // the cause, without a second path
}
