// Package usage marks the errors that say that a call was wrong, not that the work failed. The command exits with
// status 2 for them.
package usage

import (
	"errors"
	"fmt"
)

type wrongCall struct{ error }

func (w wrongCall) Unwrap() error { return w.error }

// Errorf formats the error of a wrong call.
func Errorf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// Wrap marks an error as that of a wrong call. It returns nil for nil.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return wrongCall{err}
}

// Is reports whether the error, or one that it wraps, is marked.
func Is(err error) bool {
	_, ok := errors.AsType[wrongCall](err)
	return ok
}
