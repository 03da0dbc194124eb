package graph

import (
	"math"
	"unsafe"
)

// Cast views memory as elements of another type, which holds no pointers.
func Cast[To, From any](from []From) []To {
	bytes := len(from) * int(unsafe.Sizeof(*new(From)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), bytes/int(unsafe.Sizeof(*new(To))))
}

// RoundToBFloat16 returns the nearest value that a BFloat16 holds, ties going to even.
func RoundToBFloat16(x float32) float32 {
	bits := math.Float32bits(x)
	if x != x {
		return math.Float32frombits(0x7fc00000)
	}
	return math.Float32frombits((bits + 0x7fff + bits>>16&1) &^ 0xffff)
}

func encode(values []float32, element Type) []byte {
	switch element {
	case BFloat16:
		return Cast[byte](convert(values, func(x float32) uint16 { return uint16(math.Float32bits(RoundToBFloat16(x)) >> 16) }))
	case Int16:
		return Cast[byte](convert(values, func(x float32) int16 { return int16(x) }))
	case Int32:
		return Cast[byte](convert(values, func(x float32) int32 { return int32(x) }))
	default:
		return Cast[byte](values)
	}
}

func decode(data []byte, element Type) []float32 {
	switch element {
	case BFloat16:
		return convert(Cast[uint16](data), func(x uint16) float32 { return math.Float32frombits(uint32(x) << 16) })
	case Int16:
		return convert(Cast[int16](data), func(x int16) float32 { return float32(x) })
	case Int32:
		return convert(Cast[int32](data), func(x int32) float32 { return float32(x) })
	default:
		return Cast[float32](data)
	}
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}
