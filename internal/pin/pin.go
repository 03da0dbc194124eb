// Package pin lets a long job keep to the folder that it began in, while users move, delete and make folders.
package pin

import (
	"errors"
	"fmt"
	"os"
)

// ErrMoved says that a pinned folder's path no longer leads to it.
var ErrMoved = errors.New("was moved or deleted while in use")

// A Folder is open, so its methods reach it under any later name, and no new folder can take its identity.
type Folder struct{ *os.Root }

// Open pins the folder at path until it is closed.
func Open(path string) (Folder, error) {
	root, err := os.OpenRoot(path)
	return Folder{root}, err
}

// Check returns [ErrMoved] if it is no longer safe to reach the folder by its path.
func (f Folder) Check() error {
	pinned, err := f.Stat(".")
	if named, _ := os.Stat(f.Name()); err != nil || !os.SameFile(pinned, named) {
		return fmt.Errorf("%s %w", f.Name(), ErrMoved)
	}
	return nil
}
