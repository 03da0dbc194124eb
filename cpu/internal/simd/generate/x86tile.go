package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// entryBytes is the size of a Row or a Term: two offsets of four bytes.
const entryBytes = 8

// tile writes the product of some rows and vectors, whose sums stay in registers through all the terms.
func (m *avx) tile(shape tileShape) {
	m.loop = loop{}
	end := func(table string) operand.Mem {
		slot, r := asm.AllocLocal(8), fetch(address(asm.Param(table).Len()))
		asm.LEAQ(operand.Mem{Base: fetch(address(asm.Param(table).Base())), Index: r, Scale: entryBytes}, r)
		asm.MOVQ(r, slot)
		return slot
	}
	rowsEnd, termsEnd, nextRows := end("rows"), end("terms"), asm.AllocLocal(8)
	var streams []reg.GPVirtual
	for i := range 2 {
		streams = append(streams, fetch(address(asm.Param("ahead").Index(i).Field("Address"))))
	}
	rows, top := fetch(address(asm.Param("rows").Base())), m.label("rows")

	asm.Label(string(top))
	asm.MOVQ(rows, nextRows)
	var starts []operand.Mem
	zero := m.constant(0).(operand.Op)
	sums := make([][]reg.VecVirtual, shape.height)
	for i := range sums {
		starts = append(starts, lookUp("a", operand.Mem{Base: rows, Disp: i * entryBytes}))
		for range shape.width {
			sums[i] = append(sums[i], m.result(asm.VMOVAPS, zero).(reg.VecVirtual))
		}
	}

	term, b := fetch(address(asm.Param("terms").Base())), fetch(address(asm.Param("b").Base()))
	asm.CMPQ(term, termsEnd)
	m.unless(asm.JEQ, func() {
		top := m.label("terms")
		asm.Label(string(top))
		m.addTerm(shape, sums, starts, b, term)
		for i, stream := range streams {
			asm.PREFETCHT1(operand.Mem{Base: stream})
			asm.ADDQ(address(asm.Param("ahead").Index(i).Field("Step")), stream)
		}
		asm.ADDQ(operand.U8(entryBytes), term)
		asm.CMPQ(term, termsEnd)
		asm.JNE(top)
	})

	asm.MOVQ(nextRows, rows)
	m.storeSums(sums, rows)
	asm.ADDQ(operand.U8(shape.height*entryBytes), rows)
	asm.CMPQ(rows, rowsEnd)
	asm.JNE(top)
	asm.VZEROUPPER()
	asm.RET()
}

// lookUp is the address of the element of a slice whose index is in a table.
func lookUp(slice string, entry operand.Mem) operand.Mem {
	r := asm.GP64()
	asm.MOVLQSX(entry, r)
	asm.SHLQ(operand.U8(2), r)
	asm.ADDQ(address(asm.Param(slice).Base()), r)
	return operand.Mem{Base: r}
}

func (m *avx) addTerm(shape tileShape, sums [][]reg.VecVirtual, starts []operand.Mem, b, term reg.GPVirtual) {
	index := asm.GP64()
	asm.MOVLQSX(operand.Mem{Base: term, Disp: 4}, index)
	var factors []operand.Op
	for j := range shape.width {
		factors = append(factors, m.loadFrom(operand.Mem{Base: b, Index: index, Scale: 4, Disp: 4 * j * m.lanes}, nil))
	}
	asm.MOVLQSX(operand.Mem{Base: term}, index)
	for i, start := range starts {
		var a operand.Op
		if !shape.depthwise {
			a = m.result(asm.VBROADCASTSS, start.Idx(index, 4)).(operand.Op)
		}
		for j, factor := range factors {
			if shape.depthwise {
				a = start.Idx(index, 4).Offset(4 * j * m.lanes)
			}
			asm.VFMADD231PS(a, factor, sums[i][j])
		}
	}
}

func (m *avx) storeSums(sums [][]reg.VecVirtual, rows reg.GPVirtual) {
	var starts []operand.Mem
	for i := range sums {
		starts = append(starts, lookUp("c", operand.Mem{Base: rows, Disp: i*entryBytes + 4}))
	}
	last := len(sums[0]) - 1
	store := func(mask operand.Op) {
		each := func(do func(at operand.Mem, mask operand.Op, sum reg.VecVirtual)) {
			for i, start := range starts {
				for j, sum := range sums[i][:last] {
					do(start.Offset(4*j*m.lanes), nil, sum)
				}
				do(start.Offset(4*last*m.lanes), mask, sums[i][last])
			}
		}
		m.when("accumulate", func() {
			each(func(at operand.Mem, mask operand.Op, sum reg.VecVirtual) { asm.VADDPS(m.loadFrom(at, mask), sum, sum) })
		})
		each(func(at operand.Mem, mask operand.Op, sum reg.VecVirtual) { m.storeTo(at, mask, sum) })
		m.when("sum", func() { m.addMoments(sums, mask) })
	}

	lanes, done := fetch(address(asm.Param("columns"))), m.label("stored")
	asm.ANDQ(operand.U8(m.lanes-1), lanes)
	m.unless(asm.JEQ, func() {
		store(m.partial.mask(lanes))
		asm.JMP(done)
	})
	store(nil)
	asm.Label(string(done))
}

// addMoments adds each column's results and their squares to sum and squares, and uses the results up.
func (m *avx) addMoments(results [][]reg.VecVirtual, lastMask operand.Op) {
	for j, total := range results[0] {
		squares := m.result(asm.VMULPS, total, total).(operand.Op)
		for _, row := range results[1:] {
			asm.VADDPS(row[j], total, total)
			asm.VFMADD231PS(row[j], row[j], squares)
		}
		var mask operand.Op
		if j == len(results[0])-1 {
			mask = lastMask
		}
		addTo := func(slice string, x operand.Op) {
			at := operand.Mem{Base: fetch(address(asm.Param(slice).Base())), Disp: 4 * j * m.lanes}
			asm.VADDPS(m.loadFrom(at, mask), x, x)
			m.storeTo(at, mask, x)
		}
		addTo("sum", total)
		addTo("squares", squares)
	}
}
