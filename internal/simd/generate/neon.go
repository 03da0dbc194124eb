package main

import (
	"fmt"
	"slices"
	"strings"
)

const neonLanes, neonRegisters = 4, 32

// neon writes arm64 assembly. Go's assembler knows few floating-point vector instructions, so all arithmetic is
// written as words, each with its name in Arm's manual.
type neon struct {
	lines  []neonLine
	labels int
	neonLoop
}

// neonVector lives from the first line that names it to the last. That suffices, since a value is either made anew in
// each pass of a loop or used after it.
type neonVector struct {
	number, lastLine int
	allocated        bool
}

type neonLine struct {
	vectors []*neonVector
	text    func(numbers []int) string
}

func (m *neon) add(text func(numbers []int) string, vectors ...register) {
	line := neonLine{text: text}
	for _, v := range vectors {
		v.(*neonVector).lastLine = len(m.lines)
		line.vectors = append(line.vectors, v.(*neonVector))
	}
	m.lines = append(m.lines, line)
}

// emit writes an instruction with no vector, and emitWith one in which # stands for a vector's number.
func (m *neon) emit(format string, arguments ...any) {
	m.add(func([]int) string { return "\t" + fmt.Sprintf(format, arguments...) })
}

func (m *neon) emitWith(v register, format string, arguments ...any) register {
	m.add(func(numbers []int) string {
		return "\t" + strings.ReplaceAll(fmt.Sprintf(format, arguments...), "#", fmt.Sprint(numbers[0]))
	}, v)
	return v
}

func (m *neon) raw(text string) { m.add(func([]int) string { return text }) }

func (m *neon) begin(function string) {
	m.labels = 0
	m.raw(fmt.Sprintf("\nTEXT ·%s(SB), NOSPLIT, $0-%d", function, signature.Bytes()))
}

func (m *neon) assembly() ([]byte, error) {
	text := []byte("#include \"textflag.h\"\n")
	var holders [neonRegisters]*neonVector
	for i, line := range m.lines {
		var numbers []int
		for _, v := range line.vectors {
			if !v.allocated {
				v.number = slices.IndexFunc(holders[:], func(h *neonVector) bool { return h == nil || h.lastLine < i })
				if v.number < 0 {
					return nil, fmt.Errorf("no NEON register is left at line %d", i)
				}
				v.allocated, holders[v.number] = true, v
			}
			numbers = append(numbers, v.number)
		}
		text = fmt.Appendln(text, line.text(numbers))
	}
	return text, nil
}

// encoding is an instruction on four lanes, without its registers.
type encoding struct {
	name string
	bits int
}

func (m *neon) word(e encoding, destination register, sources ...register) register {
	m.add(func(numbers []int) string {
		bits, names := e.bits, []string{}
		for i, number := range numbers {
			bits |= number << []int{0, 5, 16}[i]
			names = append(names, fmt.Sprint("v", number))
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s %s", bits, e.name, strings.Join(names, ", "))
	}, append([]register{destination}, sources...)...)
	return destination
}

func (m *neon) apply(op operation, x, y register) register {
	return m.word([]encoding{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		maximum: {"fmax", 0x4e20f400}, minimum: {"fmin", 0x4ea0f400},
		addBits: {"add", 0x4ea08400}, subBits: {"sub", 0x6ea08400}, mulBits: {"mul", 0x4ea09c00}, xorBits: {"eor", 0x6e201c00},
	}[op], new(neonVector), x, y)
}

func (m *neon) convert(op conversion, x register) register {
	return m.word([]encoding{
		root: {"fsqrt", 0x6ea1f800}, floor: {"frintm", 0x4e219800}, toInteger: {"fcvtzs", 0x4ea1b800}, toFloat: {"scvtf", 0x4e21d800},
	}[op], new(neonVector), x)
}

func (m *neon) shift(op shift, x register, bits int) register {
	e := []encoding{
		left: {"shl", 0x4f005400 | (32+bits)<<16}, right: {"ushr", 0x6f000400 | (64-bits)<<16}, rightSigned: {"sshr", 0x4f000400 | (64-bits)<<16},
	}[op]
	return m.word(encoding{fmt.Sprint(e.name, " by ", bits), e.bits}, new(neonVector), x)
}

var fmla = encoding{"fmla", 0x4e20cc00}

func (m *neon) mulAdd(x, y, z register, _ bool) register { return m.word(fmla, m.clone(z), x, y) }

func (m *neon) move(to, from register) { m.word(encoding{"orr", 0x4ea01c00}, to, from, from) }

func (m *neon) clone(x register) register {
	out := new(neonVector)
	m.move(out, x)
	return out
}

func (m *neon) choose(op comparison, x, y, yes, no register) register {
	mask := m.word([]encoding{
		less: {"fcmgt", 0x6ea0e400}, lessOrEqual: {"fcmge", 0x6e20e400}, lessBits: {"cmgt", 0x4ea03400},
	}[op], new(neonVector), y, x)
	return m.word(encoding{"bsl", 0x6e601c00}, mask, yes, no)
}

func (m *neon) broadcast(from string) register {
	return m.emitWith(new(neonVector), "VDUP %s, V#.S4", from)
}

func (m *neon) constant(bits uint32) register {
	m.emit("MOVW $%#x, %s", bits, scratch)
	return m.broadcast(scratch)
}

func (m *neon) scalar(name string) register {
	m.emit("MOVWU %s, %s", address(argument(name)).Asm(), scratch)
	return m.broadcast(scratch)
}
