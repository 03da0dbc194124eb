package simd

func native() []*Kernels { return nil }
