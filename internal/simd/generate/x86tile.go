package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// avxTile writes a product. It has too few registers to keep its loops' ends anywhere but on the stack.
type avxTile struct {
	variant
	avx                     *avx
	shape                   tileShape
	rows                    reg.GPVirtual
	termsEnd, runEnd, saved operand.Mem
	streams                 []reg.GPVirtual
	starts                  []operand.Mem // of the tile's rows, in a and then in c
	b, aIndex, bIndex       reg.GPVirtual
	term                    reg.GPVirtual
	entry, bEntry           int        // bytes from term to the present one, and to that of bIndex
	mask                    operand.Op // of the last vector
	c                       elementType
}

func (m *avx) product(shape tileShape, body func(tileMachine)) {
	m.loop = loop{}
	t := &avxTile{variant: m.variant, avx: m, shape: shape, termsEnd: tableEnd("terms"), saved: asm.AllocLocal(8)}
	rowsEnd, top := tableEnd("rows"), m.label("rows")
	t.streams = []reg.GPVirtual{fetch(streamField(0, "Address")), fetch(streamField(1, "Address"))}
	t.rows = fetch(base("rows"))
	asm.Label(string(top))
	body(t)
	asm.ADDQ(operand.U8(shape.height*entryBytes), t.rows)
	asm.CMPQ(t.rows, rowsEnd)
	asm.JNE(top)
	asm.VZEROUPPER()
	asm.RET()
}

func tableEnd(table string) operand.Mem {
	slot, end := asm.AllocLocal(8), fetch(address(argument(table).Len()))
	asm.LEAQ(operand.Mem{Base: fetch(base(table)), Index: end, Scale: entryBytes}, end)
	asm.MOVQ(end, slot)
	return slot
}

func offsetAt(entry reg.Register, bytes int) reg.GPVirtual {
	r := asm.GP64()
	asm.MOVLQSX(operand.Mem{Base: entry, Disp: bytes}, r)
	return r
}

// lookUpRows finds the tile's rows in a slice, by one field of their entries.
func (t *avxTile) lookUpRows(slice string, field int) {
	t.starts = nil
	for i := range t.shape.height {
		start := offsetAt(t.rows, i*entryBytes+4*field)
		asm.SHLQ(operand.U8(t.avx.bytes()/2), start)
		asm.ADDQ(base(slice), start)
		t.starts = append(t.starts, operand.Mem{Base: start})
	}
}

// walkTerms lends body the register of the rows.
func (t *avxTile) walkTerms(body func()) {
	t.lookUpRows("a", 0)
	asm.MOVQ(t.rows, t.saved)
	t.term, t.b = fetch(base("terms")), fetch(base("b"))
	body()
	asm.MOVQ(t.saved, t.rows)
}

// addTerms calls body for the terms before an end, so many in each pass. Passes of the usual length fetch the streams.
func (t *avxTile) addTerms(end operand.Mem, count int, body func()) {
	t.avx.count(t.term, count*entryBytes, end, func() {
		for i := range count / t.shape.terms() {
			t.entry, t.aIndex, t.bEntry = i*entryBytes, nil, -1
			body()
		}
		for i, stream := range t.streams {
			if count == t.shape.unroll {
				asm.PREFETCHT1(operand.Mem{Base: stream})
				asm.ADDQ(streamField(i, "Step"), stream)
			}
		}
	})
}

func (t *avxTile) eachTerm(body func()) {
	if t.shape.longRuns {
		t.addTerms(t.runEnd, t.shape.unroll, body)
		return
	}
	t.walkTerms(func() {
		if t.addTerms(t.termsEnd, t.shape.unroll, body); t.shape.unroll > t.shape.terms() {
			t.addTerms(t.termsEnd, 1, body)
		}
	})
}

func (t *avxTile) eachRun(body, resume, suspend func()) {
	top, first := t.avx.label("run"), asm.AllocLocal(8)
	t.runEnd = asm.AllocLocal(8)
	asm.MOVQ(operand.I32(1), first)
	t.walkTerms(func() {
		asm.Label(string(top))
		end := fetch(address(argument("run")))
		asm.LEAQ(operand.Mem{Base: t.term, Index: end, Scale: entryBytes}, end)
		asm.MOVQ(end, t.runEnd)
		body()
		asm.CMPQ(first, operand.U8(0))
		t.avx.unless(asm.JNE, resume)
		asm.CMPQ(t.term, t.termsEnd)
		t.avx.unless(asm.JGE, func() {
			suspend()
			asm.MOVQ(operand.I32(0), first)
			asm.JMP(top)
		})
	})
}

func (t *avxTile) factor(row, plane int) register {
	if t.aIndex == nil { // only now, so that it can share a register with bIndex
		t.aIndex = offsetAt(t.term, t.entry)
	}
	at := t.starts[row].Idx(t.aIndex, 4)
	if t.shape.kind == depthwise {
		return at.Offset(4 * plane * t.avx.lanes)
	}
	return t.avx.result(asm.VBROADCASTSS, at.Offset(4*plane))
}

func (t *avxTile) accumulate(sum, factor, b register) {
	map[productKind]func(...operand.Op){
		dense: asm.VFMADD231PS, shortDense: asm.VFMADD231PS, depthwise: asm.VFMADD231PS,
		bfloat16Pairs: dotBFloat16, int16Pairs: t.dotIntegers, shortInt16Pairs: t.dotIntegers,
	}[t.shape.kind](factor.(operand.Op), b.(operand.Op), sum.(operand.Op))
}

func (t *avxTile) finish(body func()) {
	step{machine: t.variant}.typed("c", func() {
		t.c = t.avx.held
		t.finishColumns(body)
	})
}

func (t *avxTile) finishColumns(body func()) {
	t.lookUpRows("c", 1)
	lanes, done := fetch(address(argument("columns"))), t.avx.label("done")
	asm.ANDQ(operand.U8(t.avx.lanes-1), lanes)
	t.avx.unless(asm.JEQ, func() {
		t.mask = t.variant.mask(lanes)
		body()
		asm.JMP(done)
	})
	t.mask = nil
	body()
	asm.Label(string(done))
}

func (t *avxTile) locate(at location) (start operand.Mem, mask operand.Op) {
	t.avx.held = float32s
	switch at.argument {
	case "b":
		if entry := t.entry + at.row*entryBytes; entry != t.bEntry {
			t.bEntry, t.bIndex = entry, offsetAt(t.term, entry+4)
		}
		start = operand.Mem{Base: t.b, Index: t.bIndex, Scale: 4}
	case "c":
		start, t.avx.held = t.starts[at.row], t.c
	default:
		start = operand.Mem{Base: fetch(base(at.argument))}
	}
	if at.plane == t.shape.width-1 {
		mask = t.mask
	}
	return start.Offset(int(t.avx.bytes()) * at.plane * t.avx.lanes), mask
}

func (t *avxTile) load(at location) register { return t.avx.loadFrom(t.locate(at)) }

func (t *avxTile) store(at location, x register) {
	to, mask := t.locate(at)
	t.avx.storeTo(to, mask, x.(operand.Op))
}
