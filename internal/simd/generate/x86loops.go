package main

import (
	"fmt"
	"maps"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// loop is the state of the function being written.
type loop struct {
	column, width reg.GPVirtual
	lanesLeft     operand.Op // the mask of a partial step
	labels        int
	cursors       map[string]cursor
	known         map[string]reg.GPVirtual // the addresses and distances that the step has computed so far
	held          elementType              // of the memory that is being loaded or stored
}

// cursor follows a matrix down its rows. It is on the stack, since there are too few registers for all matrices.
type cursor struct{ start, strideBytes operand.Mem }

func fetch(from operand.Op) reg.GPVirtual {
	r := asm.GP64()
	asm.MOVQ(from, r)
	return r
}

// bytes is the size of an element in memory.
func (l *loop) bytes() uint8 {
	if l.held == float32s {
		return 4
	}
	return 2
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
	m.loop = loop{column: asm.GP64(), width: fetch(address(field("size", "Columns"))), cursors: map[string]cursor{}}
	var cursors []cursor
	for _, name := range argumentNames[1:] {
		if _, isMatrix, _ := pointer(name); isMatrix {
			m.cursors[name] = m.newCursor(name)
			cursors = append(cursors, m.cursors[name])
		}
	}
	row := asm.GP64()
	asm.XORQ(row, row)
	for rows := min(height, m.height); rows > 0; rows = min(1, rows-1) {
		pass := func(mask operand.Op) {
			m.lanesLeft, m.known = mask, map[string]reg.GPVirtual{}
			body(step{m.variant, rows})
		}
		m.count(row, rows, address(field("size", "Rows")), func() {
			asm.XORQ(m.column, m.column)
			m.count(m.column, m.lanes, m.width, func() { pass(nil) })
			lanes := fetch(m.width)
			asm.SUBQ(m.column, lanes)
			m.unless(asm.JEQ, func() { pass(m.variant.mask(lanes)) })
			for _, c := range cursors {
				c.advance(rows)
			}
		})
	}
	asm.VZEROUPPER()
	asm.RET()
}

func (m *avx) newCursor(matrix string) cursor {
	c, stride := cursor{asm.AllocLocal(8), asm.AllocLocal(8)}, asm.GP64()
	asm.MOVQ(fetch(base(matrix)), c.start)
	asm.MOVLQSX(address(field(matrix, "stride")), stride)
	asm.ADDQ(stride, stride)
	asm.CMPB(address(field(matrix, "Half")), operand.U8(0))
	m.unless(asm.JNE, func() { asm.ADDQ(stride, stride) })
	asm.MOVQ(stride, c.strideBytes)
	return c
}

func (c cursor) advance(rows int) {
	bytes := fetch(c.strideBytes)
	if rows > 1 {
		asm.IMUL3Q(operand.U8(rows), bytes, bytes)
	}
	asm.ADDQ(bytes, c.start)
}

func (m *avx) when(argument string, body func()) {
	if at, _, ok := pointer(argument); ok {
		asm.CMPQ(at, operand.U8(0))
	} else {
		asm.CMPB(at, operand.U8(0))
	}
	known := maps.Clone(m.known)
	m.unless(asm.JEQ, body)
	m.known = known
}

// once runs an instruction that gives an address or a distance, unless the step already has that result.
func (m *avx) once(instruction func(from, to operand.Op), from operand.Mem) reg.GPVirtual {
	key := fmt.Sprint(from.Base, from.Index, from.Scale, from.Disp)
	if m.known[key] == nil {
		m.known[key] = asm.GP64()
		instruction(from, m.known[key])
	}
	return m.known[key]
}

// past returns the address that lies so many distances, each of some bytes, past another.
func (m *avx) past(start operand.Mem, distance reg.Register, bytes uint8, times int) operand.Mem {
	if times == 0 {
		return start
	}
	if start.Index != nil {
		start = operand.Mem{Base: m.once(asm.LEAQ, start)}
	}
	return m.past(start.Idx(distance, bytes*uint8(min(times, 2))), distance, bytes, times-min(times, 2))
}

func (m *avx) locate(at location) operand.Mem {
	c, isMatrix := m.cursors[at.argument]
	if !isMatrix {
		return m.past(operand.Mem{Base: fetch(base(at.argument))}.Idx(m.column, 4), m.width, 4, at.plane)
	}
	start := m.past(operand.Mem{Base: m.once(asm.MOVQ, c.start)}.Idx(m.column, m.bytes()), m.width, m.bytes(), at.plane)
	if at.row == 0 {
		return start
	}
	return m.past(start, m.once(asm.MOVQ, c.strideBytes), 1, at.row)
}

func (m *avx) element(matrix string, index int) register {
	return m.result(asm.VBROADCASTSS, operand.Mem{Base: m.once(asm.MOVQ, m.cursors[matrix].start), Disp: 4 * index})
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
		m.variant.storeHalves(x, mask, to)
	case mask == nil:
		asm.VMOVUPS(x, to)
	default:
		m.variant.storeMasked(x, mask, to)
	}
}
