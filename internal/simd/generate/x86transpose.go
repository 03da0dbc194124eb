package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transposeBlocks writes the function that transposes in blocks of 8×8. Each register takes four columns of two rows,
// which leaves a 4×4 transposition within its halves.
func transposeBlocks() {
	const side = 8
	m, row, column := new(avx), asm.GP64(), asm.GP64()
	from, to := m.newCursor("x"), m.newCursor("out")
	fromStride, toStride := fetch(from.strideBytes), fetch(to.strideBytes)
	mix := func(instruction func(...operand.Op), x, y reg.VecVirtual) reg.VecVirtual {
		out := asm.YMM()
		instruction(y, x, out)
		return out
	}
	asm.XORQ(row, row)
	m.count(row, side, address(field("size", "Rows")), func() {
		target := operand.Mem{Base: fetch(to.start)}
		asm.XORQ(column, column)
		m.count(column, side, address(field("size", "Columns")), func() {
			m.known = map[string]reg.GPVirtual{}
			source := operand.Mem{Base: fetch(from.start)}.Idx(column, 4)
			for half := range 2 {
				var x [4]reg.VecVirtual
				for i := range x {
					x[i] = asm.YMM()
					asm.VMOVUPS(m.past(source, fromStride, 1, i).Offset(16*half), x[i].AsX())
					asm.VINSERTF128(operand.U8(1), m.past(source, fromStride, 1, i+4).Offset(16*half), x[i], x[i])
				}
				for range 2 {
					x = [4]reg.VecVirtual{
						mix(asm.VUNPCKLPS, x[0], x[2]), mix(asm.VUNPCKHPS, x[0], x[2]), mix(asm.VUNPCKLPS, x[1], x[3]), mix(asm.VUNPCKHPS, x[1], x[3]),
					}
				}
				for _, x := range x {
					asm.VMOVUPS(x, target.Idx(row, 4))
					asm.ADDQ(toStride, target.Base)
				}
			}
		})
		from.advance(side)
	})
	asm.VZEROUPPER()
	asm.RET()
}
