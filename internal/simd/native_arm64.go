package simd

func native() []*Kernels { return []*Kernels{&neon} }
