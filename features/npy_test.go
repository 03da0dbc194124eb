package features

import (
	"bytes"
	"errors"
	"testing"

	"gorgonia.org/tensor"
)

func TestNpyIsAsTheTensorWritesIt(t *testing.T) {
	for _, frames := range []int{2, 10, 12345} {
		values := tensor.New(tensor.WithShape(3, frames), tensor.WithBacking(tensor.Range(tensor.Float32, 0, 3*frames)))
		var got, want bytes.Buffer
		if err := errors.Join(WriteNpy(values, &got), values.WriteNpy(&want)); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("with %d frames, the files differ: %v", frames, err)
		}
	}
}
