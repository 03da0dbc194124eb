package main

import (
	"fmt"
	"maps"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// loop is the state of the function being written.
type loop struct {
	row, column, width reg.GPVirtual
	lanesLeft          operand.Op // the mask of a partial step
	labels             int
	starts             map[location]operand.Mem // the addresses that the step has computed so far
	held               elementType              // of the memory that is being loaded or stored
}

func fetch(from operand.Op) reg.GPVirtual {
	r := asm.GP64()
	asm.MOVQ(from, r)
	return r
}

func indexed(base operand.Mem, index reg.Register, scale uint8) operand.Mem {
	if base.Index != nil {
		r := asm.GP64()
		asm.LEAQ(base, r)
		base = operand.Mem{Base: r}
	}
	return base.Idx(index, scale)
}

// bytes is the size of an element in memory.
func (l *loop) bytes() uint8 {
	if l.held == float32s {
		return 4
	}
	return 2
}

// multiple returns the address base + times·elements.
func (l *loop) multiple(base operand.Mem, elements reg.Register, times int) operand.Mem {
	for range times / 2 {
		base = indexed(base, elements, 2*l.bytes())
	}
	if times%2 == 1 {
		base = indexed(base, elements, l.bytes())
	}
	return base
}

func (l *loop) label(name string) operand.LabelRef {
	l.labels++
	return operand.LabelRef(fmt.Sprint(name, l.labels))
}

// count runs body, and adds step to the counter, for as long as a whole step fits before the end.
func (l *loop) count(counter reg.GPVirtual, step int, end operand.Op, body func()) {
	top, test, next := l.label("top"), l.label("test"), asm.GP64()
	asm.JMP(test)
	asm.Label(string(top))
	body()
	asm.ADDQ(operand.U8(step), counter)
	asm.Label(string(test))
	asm.LEAQ(operand.Mem{Base: counter, Disp: step}, next)
	asm.CMPQ(next, end)
	asm.JLE(top)
}

// unless skips body if the conditional jump is taken.
func (l *loop) unless(jump func(operand.Op), body func()) {
	skip := l.label("skip")
	jump(skip)
	body()
	asm.Label(string(skip))
}

func (m *avx) eachStep(height int, body func(s step)) {
	m.loop = loop{row: asm.GP64(), column: asm.GP64(), width: fetch(address(field("size", "Columns")))}
	asm.XORQ(m.row, m.row)
	for rows := min(height, m.height); rows > 0; rows = min(1, rows-1) {
		pass := func(mask operand.Op) {
			m.lanesLeft, m.starts = mask, map[location]operand.Mem{}
			body(step{m.variant, rows})
		}
		m.count(m.row, rows, address(field("size", "Rows")), func() {
			asm.XORQ(m.column, m.column)
			m.count(m.column, m.lanes, m.width, func() { pass(nil) })
			lanes := fetch(m.width)
			asm.SUBQ(m.column, lanes)
			m.unless(asm.JEQ, func() { pass(m.variant.mask(lanes)) })
		})
	}
	asm.VZEROUPPER()
	asm.RET()
}

func (m *avx) when(argument string, body func()) {
	if at, _, ok := pointer(argument); ok {
		asm.CMPQ(at, operand.U8(0))
	} else {
		asm.CMPB(at, operand.U8(0))
	}
	starts := maps.Clone(m.starts)
	m.unless(asm.JEQ, body)
	m.starts = starts
}

// rowStart is the address of the step's first row in a matrix, or of a slice.
func (m *avx) rowStart(at location) operand.Mem {
	data, isMatrix, _ := pointer(at.argument)
	start := fetch(data)
	if isMatrix {
		row := fetch(m.row)
		asm.IMULQ(m.stride(at.argument), row)
		asm.LEAQ(operand.Mem{Base: start, Index: row, Scale: m.bytes()}, start)
	}
	return operand.Mem{Base: start}
}

func (m *avx) locate(at location) operand.Mem {
	if _, isMatrix, _ := pointer(at.argument); !isMatrix {
		return m.multiple(m.rowStart(at).Idx(m.column, 4), m.width, at.plane)
	}
	first := location{argument: at.argument}
	if _, ok := m.starts[first]; !ok {
		start := m.rowStart(at)
		asm.LEAQ(start.Idx(m.column, m.bytes()), start.Base)
		m.starts[first] = start
	}
	start := m.multiple(m.starts[first], m.width, at.plane)
	if at.row == 0 {
		return start
	}
	return m.multiple(start, m.stride(at.argument), at.row)
}

func (m *avx) stride(matrix string) reg.Register {
	key := location{argument: matrix, row: 1}
	if _, ok := m.starts[key]; !ok {
		r := asm.GP64()
		asm.MOVLQSX(address(field(matrix, "stride")), r)
		m.starts[key] = operand.Mem{Base: r}
	}
	return m.starts[key].Base
}

func (m *avx) element(matrix string, index int) register {
	key := location{argument: matrix, plane: -1}
	if _, ok := m.starts[key]; !ok {
		m.starts[key] = m.rowStart(key)
	}
	return m.result(asm.VBROADCASTSS, m.starts[key].Offset(4*index))
}

func (m *avx) load(at location) register { return m.loadFrom(m.locate(at), m.lanesLeft) }

func (m *avx) prefetch(at location, bytes int) { asm.PREFETCHT1(m.locate(at).Offset(bytes)) }

func (m *avx) store(at location, x register) { m.storeTo(m.locate(at), m.lanesLeft, x.(operand.Op)) }

func (m *avx) loadFrom(from operand.Mem, mask operand.Op) reg.VecVirtual {
	x := m.vector()
	switch {
	case m.held != float32s:
		loadHalves(from, mask, x)
	case mask == nil:
		asm.VMOVUPS(from, x)
	default:
		m.variant.loadMasked(from, mask, x)
	}
	return x
}

func (m *avx) storeTo(to operand.Mem, mask, x operand.Op) {
	switch {
	case m.held != float32s:
		storeHalves(m.held, x, mask, to)
	case mask == nil:
		asm.VMOVUPS(x, to)
	default:
		m.variant.storeMasked(x, mask, to)
	}
}
