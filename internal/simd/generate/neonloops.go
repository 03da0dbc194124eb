package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

// The general registers with fixed jobs. R18, R27 and those above belong to the platform and to Go.
const scratch, spare, rowsLeft, column, width, firstFree, platform = "R0", "R1", "R2", "R3", "R4", 5, 18

// neonLoop is the state of the function being written.
type neonLoop struct {
	taken           int
	starts, strides map[string]string // the registers of each argument's data, and of its stride in bytes
	single          bool              // the step takes one column, since there are no masks
}

func (m *neon) take() string {
	number := firstFree + m.taken
	if m.taken++; number >= platform {
		number++
	}
	return fmt.Sprint("R", number)
}

func (m *neon) fetch(from operand.Mem) string {
	register := m.take()
	m.emit("MOVD %s, %s", from.Asm(), register)
	return register
}

func (m *neon) label() string {
	m.labels++
	return fmt.Sprint("label", m.labels)
}

// repeat runs body for as long as the flags that test sets do not say "less".
func (m *neon) repeat(test, body func()) {
	top, check := m.label(), m.label()
	m.emit("B %s", check)
	m.raw(top + ":")
	body()
	m.raw(check + ":")
	test()
	m.emit("BGE %s", top)
}

// unless skips body if the branch is taken. It appends the label to the branch instruction.
func (m *neon) unless(branch string, body func()) {
	skip := m.label()
	m.emit("%s %s", branch, skip)
	body()
	m.raw(skip + ":")
}

func (m *neon) when(name string, body func()) {
	if at, _, isPointer := pointer(name); isPointer {
		m.emit("MOVD %s, %s", at.Asm(), scratch)
	} else {
		m.emit("MOVBU %s, %s", at.Asm(), scratch)
	}
	m.unless("CBZ "+scratch+",", body)
}

func (m *neon) eachStep(height int, body func(s step)) {
	m.neonLoop = neonLoop{starts: map[string]string{}, strides: map[string]string{}}
	var matrices []string
	for _, name := range argumentNames[1:] {
		if at, isMatrix, isPointer := pointer(name); isPointer {
			if m.starts[name] = m.fetch(at); isMatrix {
				matrices, m.strides[name] = append(matrices, name), m.take()
				m.emit("MOVW %s, %s", address(field(name, "stride")).Asm(), m.strides[name])
				m.emit("LSL $2, %s", m.strides[name])
			}
		}
	}
	m.emit("MOVD %s, %s", address(field("size", "Rows")).Asm(), rowsLeft)
	m.emit("MOVD %s, %s", address(field("size", "Columns")).Asm(), width)
	for rows := height; rows > 0; rows = min(1, rows-1) {
		m.repeat(func() { m.emit("CMP $%d, %s", rows, rowsLeft) }, func() {
			m.emit("MOVD ZR, %s", column)
			for _, lanes := range []int{neonLanes, 1} {
				m.single = lanes == 1
				m.repeat(func() {
					m.emit("ADD $%d, %s, %s", lanes, column, scratch)
					m.emit("CMP %s, %s", scratch, width)
				}, func() {
					body(step{m, rows})
					m.emit("ADD $%d, %s", lanes, column)
				})
			}
			for _, name := range matrices {
				m.advance(m.starts[name], m.strides[name], rows, 0)
			}
			m.emit("SUB $%d, %s", rows, rowsLeft)
		})
	}
	m.emit("RET")
}

// advance adds times·(by << shift) to a register.
func (m *neon) advance(register, by string, times, shift int) {
	for ; times > 0; times, shift = times/2, shift+1 {
		if times%2 == 1 {
			m.emit("ADD %s<<%d, %s", by, shift, register)
		}
	}
}

// locate leaves an address in the scratch register.
func (m *neon) locate(at location) {
	m.emit("ADD %s<<2, %s, %s", column, m.starts[at.argument], scratch)
	m.advance(scratch, width, at.plane, 2)
	m.advance(scratch, m.strides[at.argument], at.row, 0)
}

func (m *neon) mover() string {
	if m.single {
		return "FMOVS"
	}
	return "FMOVQ"
}

func (m *neon) load(at location) register {
	m.locate(at)
	return m.emitWith(new(neonVector), "%s (%s), F#", m.mover(), scratch)
}

func (m *neon) store(at location, x register) {
	m.locate(at)
	m.emitWith(x, "%s F#, (%s)", m.mover(), scratch)
}

// prefetch does nothing: a cache line lasts four steps here, so most requests would be repeats.
func (m *neon) prefetch(location, int) {}

func (m *neon) element(matrix string, index int) register {
	m.emit("ADD $%d, %s, %s", 4*index, m.starts[matrix], scratch)
	return m.emitWith(new(neonVector), "VLD1R (%s), [V#.S4]", scratch)
}

func (m *neon) columns() register {
	lanes := m.emitWith(new(neonVector), "VMOVQ $0x100000000, $0x300000002, V#")
	return m.apply(addBits, lanes, m.broadcast(column))
}
