package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// asm collects the amd64 assembly.
var asm = build.NewContext()

type x86 struct{}

func (x86) begin(function string) {
	asm.Function(function)
	asm.Attributes(attr.NOSPLIT)
	asm.Signature(signature)
}

func (x86) assembly() ([]byte, error) {
	file, err := asm.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	if regexp.MustCompile(`\bY(1[6-9]|[23]\d)\b`).Match(text) {
		return nil, errors.New("an AVX2 kernel needs more than 16 registers, and avo has given it those of AVX-512")
	}
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // avo's own header
	return encodeBFloat16(withoutIdleMoves(text)), err
}

// withoutIdleMoves drops the moves whose two registers were allocated to the same one.
func withoutIdleMoves(text []byte) []byte {
	move := regexp.MustCompile(`\tVMOVAPS +(\w+), (\w+)\n`)
	return move.ReplaceAllFunc(text, func(line []byte) []byte {
		if parts := move.FindSubmatch(line); bytes.Equal(parts[1], parts[2]) {
			return nil
		}
		return line
	})
}

func table(name string) operand.Mem {
	start := asm.StaticGlobal(name)
	asm.DataAttributes(attr.RODATA | attr.NOPTR)
	return start
}

// avx is the instructions that AVX2 and AVX-512 share, and the loops of both.
type avx struct {
	lanes, height int
	vector        func() reg.VecVirtual
	variant       variant
	constants     map[uint32]operand.Mem
	numbers, ones operand.Mem // 0, 1, 2…, and a vector of set lanes followed by one of clear lanes
	loop
}

// variant is the whole machine, with its way to reach the first lanes of a vector in memory.
type variant interface {
	machine
	// mask selects as many lanes as the register says, and overwrites it.
	mask(lanes reg.GPVirtual) operand.Op
	loadMasked(from operand.Mem, mask, to operand.Op)
	storeMasked(from, mask operand.Op, to operand.Mem)
	// storeHalves stores numbers of 16 bits. The mask is optional.
	storeHalves(from, mask operand.Op, to operand.Mem)
	// dotIntegers adds the two products of int16 in each lane of two operands to a third.
	dotIntegers(operands ...operand.Op)
}

func (m *avx) declare(name string, v variant) {
	m.variant, m.constants = v, map[uint32]operand.Mem{}
	m.numbers = table(name + "Numbers")
	for i := range m.lanes {
		asm.AddDatum(4*i, operand.U32(i))
	}
}

func (m *avx) result(instruction func(...operand.Op), operands ...operand.Op) register {
	out := m.vector()
	instruction(append(operands, out)...)
	return out
}

func (m *avx) constant(bits uint32) register {
	if _, ok := m.constants[bits]; !ok {
		m.constants[bits] = asm.ConstData(fmt.Sprintf("x%08x_%d", bits, m.lanes), operand.U32(bits))
	}
	return m.result(asm.VBROADCASTSS, m.constants[bits])
}

func (m *avx) scalar(name string) register {
	return m.result(asm.VBROADCASTSS, address(argument(name)))
}

func (m *avx) columns() register {
	first := asm.XMM()
	asm.VMOVQ(m.column, first)
	return m.result(asm.VPADDD, m.numbers, m.result(asm.VPBROADCASTD, first).(operand.Op))
}

func (m *avx) move(to, from register) {
	if to != from {
		asm.VMOVAPS(from.(operand.Op), to.(operand.Op))
	}
}

func (m *avx) clone(x register) register { return m.result(asm.VMOVAPS, x.(operand.Op)) }

func (m *avx) apply(op operation, x, y register) register {
	if op == maximum || op == minimum {
		x, y = y, x // these give their second operand if either is NaN
	}
	return m.result([]func(...operand.Op){
		add: asm.VADDPS, sub: asm.VSUBPS, mul: asm.VMULPS, div: asm.VDIVPS, maximum: asm.VMAXPS, minimum: asm.VMINPS,
		addBits: asm.VPADDD, subBits: asm.VPSUBD, mulBits: asm.VPMULLD, xorBits: asm.VXORPS,
		andBits: asm.VANDPS, maxBits: asm.VPMAXSD, dotShorts: asm.VPMADDWD,
	}[op], y.(operand.Op), x.(operand.Op))
}

// roundDown is the operand of a rounding instruction that takes the floor and raises no exception.
const roundDown = operand.U8(9)

func (m *avx) convert(op conversion, x register) register {
	if op == floor {
		out := m.vector()
		asm.VROUNDPS(roundDown, x.(operand.Op), out)
		return out
	}
	return m.result([]func(...operand.Op){root: asm.VSQRTPS, toInteger: asm.VCVTTPS2DQ, toFloat: asm.VCVTDQ2PS}[op], x.(operand.Op))
}

func (m *avx) shift(op shift, x register, bits int) register {
	return m.result([]func(...operand.Op){left: asm.VPSLLD, right: asm.VPSRLD, rightSigned: asm.VPSRAD}[op], operand.U8(bits), x.(operand.Op))
}

func (m *avx) mulAdd(x, y, z register, lastUse bool) register {
	if !lastUse {
		x = m.clone(x)
	}
	asm.VFMADD213PS(z.(operand.Op), y.(operand.Op), x.(operand.Op))
	return x
}

func compare(op comparison, x, y register, mask operand.Op) {
	if op == lessBits {
		asm.VPCMPGTD(x.(operand.Op), y.(operand.Op), mask)
	} else {
		asm.VCMPPS([]operand.U8{less: 0x11, lessOrEqual: 0x12}[op], y.(operand.Op), x.(operand.Op), mask)
	}
}

type avx2 struct{ avx }

func newAVX2() *avx2 {
	m := &avx2{avx{lanes: 8, height: 3, vector: asm.YMM}}
	m.declare("avx2", m)
	m.ones = table("avx2Ones")
	for i := range 2 * m.lanes {
		asm.AddDatum(4*i, operand.I32(i/m.lanes-1))
	}
	return m
}

func (m *avx2) mask(lanes reg.GPVirtual) operand.Op {
	table := asm.GP64()
	asm.LEAQ(m.ones, table)
	asm.NEGQ(lanes)
	return m.result(asm.VMOVUPS, operand.Mem{Base: table, Index: lanes, Scale: 4, Disp: 4 * m.lanes}).(operand.Op)
}

func (m *avx2) loadMasked(from operand.Mem, mask, to operand.Op)  { asm.VMASKMOVPS(from, mask, to) }
func (m *avx2) storeMasked(from, mask operand.Op, to operand.Mem) { asm.VMASKMOVPS(from, mask, to) }

func (m *avx2) choose(op comparison, x, y, yes, no register) register {
	out := m.vector()
	compare(op, x, y, out)
	asm.VBLENDVPS(out, yes.(operand.Op), no.(operand.Op), out)
	return out
}

type avx512 struct{ avx }

func newAVX512() *avx512 {
	m := &avx512{avx{lanes: 16, height: 4, vector: asm.ZMM}}
	m.declare("avx512", m)
	return m
}

func (m *avx512) mask(lanes reg.GPVirtual) operand.Op {
	all, mask := asm.GP64(), asm.K()
	asm.MOVQ(operand.I32(-1), all)
	asm.BZHIQ(lanes, all, lanes)
	asm.KMOVW(lanes.As32(), mask)
	return mask
}

func (m *avx512) loadMasked(from operand.Mem, mask, to operand.Op)  { asm.VMOVUPS_Z(from, mask, to) }
func (m *avx512) storeMasked(from, mask operand.Op, to operand.Mem) { asm.VMOVUPS(from, mask, to) }

func (m *avx512) choose(op comparison, x, y, yes, no register) register {
	mask := asm.K()
	compare(op, x, y, mask)
	out := m.clone(no)
	asm.VMOVAPS(yes.(operand.Op), mask, out.(operand.Op))
	return out
}

func (m *avx512) fraction(x register) register {
	return m.result(asm.VREDUCEPS, roundDown, x.(operand.Op))
}

func (m *avx512) scale(y, x register) register {
	return m.result(asm.VSCALEFPS, x.(operand.Op), y.(operand.Op))
}

// control writes the function that exchanges MXCSR.
func control() {
	mode := asm.AllocLocal(8)
	asm.VSTMXCSR(mode)
	asm.VLDMXCSR(address(argument("mode")))
	old := asm.GP32()
	asm.MOVL(mode, old)
	asm.Store(old, asm.ReturnIndex(0))
	asm.RET()
}

// extendedFeatures writes the function that returns ECX from CPUID's leaf 7.
func extendedFeatures() {
	asm.MOVL(operand.U32(7), reg.EAX)
	asm.XORL(reg.ECX, reg.ECX)
	asm.CPUID()
	asm.Store(reg.ECX, asm.ReturnIndex(0))
	asm.RET()
}
