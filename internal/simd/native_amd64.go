package simd

import "golang.org/x/sys/cpu"

func native() (sets []*Kernels) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasBMI2 {
		set := avx512
		set.Pairs = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VNNI && cpu.X86.HasAVX512BF16
		// Xeons with a matrix unit are slow at bfloat16 outside it, and have no spare adders for the runs of int16.
		set.FastPairs = set.Pairs && !cpu.X86.HasAMXBF16
		sets = append(sets, &set)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &avx2)
	}
	return sets
}
