package main

import "fmt"

// neonTile writes a product.
type neonTile struct {
	*neon
	shape                        tileShape
	a, b, c, rows, termsEnd      string
	term, aIndex, bStart, lanes  string
	streams, steps, rowRegisters []string
	partial                      bool // the last vector has only the lanes that the register says
}

func (m *neon) product(shape tileShape, body func(tileMachine)) {
	m.neonLoop = neonLoop{}
	t := &neonTile{neon: m, shape: shape, aIndex: spare, bStart: column, term: width}
	t.a, t.b, t.c, t.rows = m.fetch(base("a")), m.fetch(base("b")), m.fetch(base("c")), m.fetch(base("rows"))
	t.termsEnd, t.lanes = m.fetch(base("terms")), m.fetch(address(argument("columns")))
	m.emit("AND $%d, %s", neonLanes-1, t.lanes)
	m.emit("MOVD %s, %s", address(argument("terms").Len()).Asm(), scratch)
	m.advance(t.termsEnd, scratch, entryBytes, 0)
	for i := range 2 {
		t.streams, t.steps = append(t.streams, m.fetch(streamField(i, "Address"))), append(t.steps, m.fetch(streamField(i, "Step")))
	}
	for range shape.height {
		t.rowRegisters = append(t.rowRegisters, m.take())
	}

	m.emit("MOVD %s, %s", address(argument("rows").Len()).Asm(), rowsLeft)
	m.repeat(func() { m.emit("SUBS $%d, %s", shape.height, rowsLeft) }, func() {
		body(t)
		m.emit("ADD $%d, %s", shape.height*entryBytes, t.rows)
	})
	m.emit("RET")
}

// lookUpRows finds the tile's rows in a slice, by one field of their entries.
func (t *neonTile) lookUpRows(slice string, field int) {
	for i, start := range t.rowRegisters {
		t.emit("MOVW %d(%s), %s", i*entryBytes+4*field, t.rows, start)
		t.emit("ADD %s<<2, %s, %s", start, slice, start)
	}
}

func (t *neonTile) eachTerm(body func()) {
	t.lookUpRows(t.a, 0)
	t.emit("MOVD %s, %s", base("terms").Asm(), t.term)
	t.repeat(func() {
		t.emit("ADD $%d, %s", entryBytes, t.term)
		t.emit("CMP %s, %s", t.term, t.termsEnd)
	}, func() {
		t.emit("LDPSW %d(%s), (%s, %s)", -entryBytes, t.term, t.aIndex, t.bStart)
		t.emit("ADD %s<<2, %s, %s", t.bStart, t.b, t.bStart)
		body()
		for i, stream := range t.streams {
			t.emit("PRFM (%s), PLDL2KEEP", stream)
			t.emit("ADD %s, %s", t.steps[i], stream)
		}
	})
}

func (t *neonTile) factor(row, plane int) register {
	if t.shape.kind != depthwise {
		return t.emitWith(new(neonVector), "FMOVS (%s)(%s<<2), F#", t.rowRegisters[row], t.aIndex)
	}
	if plane == 0 {
		t.emit("ADD %s<<2, %s, %s", t.aIndex, t.rowRegisters[row], scratch)
	}
	return t.emitWith(new(neonVector), "FMOVQ %d(%s), F#", 4*neonLanes*plane, scratch)
}

func (t *neonTile) accumulate(sum, factor, b register) {
	if t.shape.kind == depthwise {
		t.word(fmla, sum, b, factor)
	} else {
		t.word(encoding{"fmla by lane 0", 0x4f801000}, sum, b, factor)
	}
}

func (t *neonTile) finish(body func()) {
	t.lookUpRows(t.c, 1)
	done := t.label()
	t.unless("CBZ "+t.lanes+",", func() {
		t.partial = true
		body()
		t.emit("B %s", done)
	})
	t.partial = false
	body()
	t.raw(done + ":")
}

// transfer moves a vector to or from memory. The instruction for a whole one takes its address, and that for a lane
// takes the lane's number and the scratch register.
func (t *neonTile) transfer(at location, x register, whole, lane string) register {
	start := scratch
	switch at.argument {
	case "b":
		start = t.bStart
	case "c":
		start = t.rowRegisters[at.row]
	default:
		t.emit("MOVD %s, %s", base(at.argument).Asm(), scratch)
	}
	offset := 4 * neonLanes * at.plane
	if !t.partial || at.plane < t.shape.width-1 {
		return t.emitWith(x, whole, fmt.Sprintf("%d(%s)", offset, start))
	}
	done := t.label()
	t.emit("ADD $%d, %s, %s", offset, start, scratch)
	for i := range neonLanes - 1 {
		if i > 0 {
			t.emit("CMP $%d, %s", i, t.lanes)
			t.emit("BEQ %s", done)
		}
		t.emitWith(x, lane, i, scratch)
	}
	t.raw(done + ":")
	return x
}

func (t *neonTile) load(at location) register {
	return t.transfer(at, new(neonVector), "FMOVQ %s, F#", "VLD1.P 4(%[2]s), V#.S[%[1]d]")
}

func (t *neonTile) store(at location, x register) {
	t.transfer(at, x, "FMOVQ F#, %s", "VST1.P V#.S[%d], 4(%s)")
}
