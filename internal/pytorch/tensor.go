package pytorch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tphakala/simd/f16"
	"gorgonia.org/tensor"
)

const maxRank = 8

// An elementType is a kind of floating-point storage.
type elementType struct {
	bytes  int
	decode func([]byte) float32
}

var elementTypes = map[global]elementType{
	"torch.FloatStorage":    {4, func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }},
	"torch.DoubleStorage":   {8, func(b []byte) float32 { return float32(math.Float64frombits(binary.LittleEndian.Uint64(b))) }},
	"torch.HalfStorage":     {2, func(b []byte) float32 { return f16.ToFloat32(binary.LittleEndian.Uint16(b)) }},
	"torch.BFloat16Storage": {2, func(b []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16) }},
}

// addTensor copies a view out of its storage. The arguments start with the storage, the offset, the shape and the strides.
func (r *reader) addTensor(name string, arguments []any) error {
	malformed := errors.New("is malformed")
	if len(arguments) < 4 || as[*reference](arguments[0]) == nil {
		return malformed
	}
	id := itemsOf(as[*reference](arguments[0]).id) // "storage", its class, its key, its device and its length
	start, shape, strides := counts(arguments[1:2]), counts(itemsOf(arguments[2])), counts(itemsOf(arguments[3]))
	if len(id) < 5 || start == nil || shape == nil || strides == nil || len(shape) != len(strides) {
		return malformed
	}
	element, isFloat := elementTypes[as[global](id[1])]
	if !isFloat {
		return nil
	}
	storage, length := r.records[fmt.Sprintf("data/%.100s", as[string](id[2]))], as[int](id[4])
	if len(storage)/element.bytes != length {
		return fmt.Errorf("is damaged: its record has %d of %d values", len(storage)/element.bytes, length)
	}
	size, last := 1, start[0]
	for axis, n := range shape {
		size, last = min(size, r.elementsLeft+1)*n, last+(n-1)*strides[axis]
	}
	switch {
	case size == 0:
		return nil
	case last >= length:
		return errors.New("is damaged: it reaches beyond its record")
	case size > r.elementsLeft:
		return errors.New("is far larger than the file")
	}
	r.elementsLeft -= size

	values := make([]float32, 0, size)
	var walk func(axis, at int)
	walk = func(axis, at int) {
		if axis == len(shape) {
			values = append(values, element.decode(storage[at*element.bytes:]))
			return
		}
		for i := range shape[axis] {
			walk(axis+1, at+i*strides[axis])
		}
	}
	if walk(0, start[0]); len(shape) == 0 {
		shape = []int{1}
	}
	r.Tensors[name] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	return nil
}

// counts is nil unless the items are few, and whole numbers whose products cannot overflow.
func counts(items []any) []int {
	if len(items) > maxRank {
		return nil
	}
	numbers := make([]int, len(items))
	for i, item := range items {
		n, ok := item.(int)
		if numbers[i] = n; !ok || n < 0 || n > MaxBytes/2 {
			return nil
		}
	}
	return numbers
}
