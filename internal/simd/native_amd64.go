package simd

import "golang.org/x/sys/cpu"

func native() (sets []*Kernels) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasBMI2 {
		set := avx512
		set.FastRun = RunStep
		set.Int16 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VNNI
		set.BFloat16 = set.Int16 && cpu.X86.HasAVX512BF16
		// Xeons with a matrix unit are slow at bfloat16 outside it.
		set.FastInt16, set.FastBFloat16 = set.Int16, set.BFloat16 && !cpu.X86.HasAMXBF16
		sets = append(sets, &set)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		// VAES came with Zen 3 and Ice Lake. Most older cores have too few integer multipliers or adders to gain.
		const vaes = 1 << 9
		set := avx2
		set.Int16, set.FastInt16, set.FastRun = true, extendedFeatures()&vaes != 0, 4*RunStep
		sets = append(sets, &set)
	}
	return sets
}
