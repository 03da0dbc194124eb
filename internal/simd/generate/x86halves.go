package main

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (m *avx) as(element elementType, body func()) {
	known := maps.Clone(m.known)
	m.held = element
	body()
	m.held, m.known = float32s, known
}

func (m *avx512) byType(argument string, body func()) {
	done := m.label("typed")
	asm.CMPB(address(field(argument, "Half")), operand.U8(0))
	m.unless(asm.JNE, func() {
		m.as(float32s, body)
		asm.JMP(done)
	})
	m.as(bfloat16s, body)
	asm.Label(string(done))
}

func loadHalves(from operand.Mem, mask, to operand.Op) {
	if mask == nil {
		asm.VPMOVZXWD(from, to)
	} else {
		asm.VPMOVZXWD_Z(from, mask, to)
	}
	asm.VPSLLD(operand.U8(16), to, to)
}

func (m *avx512) storeHalves(x, mask operand.Op, to operand.Mem) {
	narrow := asm.ZMM()
	if m.held == int16s {
		asm.VCVTPS2DQ(x, narrow)
		asm.VPMOVDW(narrow, narrow.AsY())
	} else {
		roundToBFloat16(x, narrow.AsY())
	}
	if mask == nil {
		asm.VMOVDQU16(narrow.AsY(), to)
	} else {
		asm.VMOVDQU16(narrow.AsY(), mask, to)
	}
}

// storeHalves stores int16, whose columns come in pairs.
func (m *avx2) storeHalves(x, mask operand.Op, to operand.Mem) {
	narrow := func(x operand.Op) operand.Op {
		out := asm.YMM()
		asm.VEXTRACTI128(operand.U8(1), x, out.AsX())
		asm.VPACKSSDW(out.AsX(), x.(reg.VecVirtual).AsX(), out.AsX())
		return out.AsX()
	}
	if x = narrow(m.result(asm.VCVTPS2DQ, x).(operand.Op)); mask == nil {
		asm.VMOVUPS(x, to)
	} else {
		asm.VMASKMOVPS(x, narrow(mask), to)
	}
}

func (m *avx512) dotIntegers(operands ...operand.Op) { asm.VPDPWSSD(operands...) }

func (m *avx2) dotIntegers(operands ...operand.Op) {
	asm.VPADDD(m.result(asm.VPMADDWD, operands[0], operands[1]).(operand.Op), operands[2], operands[2])
}

// Neither avo nor Go's assembler knows the instructions for bfloat16. Others with the same operands stand in for them
// until the registers are allocated.
var (
	dotBFloat16, roundToBFloat16 = asm.VPDPBUSD, asm.VCVTPD2PS
	standIn                      = regexp.MustCompile(`(VPDPBUSD|VCVTPD2PS) +Z(\d+), (?:Z(\d+), )?[YZ](\d+)`)
)

// encodeBFloat16 replaces the stand-ins by the bytes of EVEX.512.F3.0F38.W0 with the real opcodes.
func encodeBFloat16(text []byte) []byte {
	return standIn.ReplaceAllFunc(text, func(line []byte) []byte {
		parts := standIn.FindStringSubmatch(string(line))
		name, opcode := "VDPBF16PS", 0x52
		if parts[1] == "VCVTPD2PS" {
			name, opcode = "VCVTNEPS2BF16", 0x72
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(parts[i]) // an absent operand is encoded as register 0
			return n
		}
		rm, v, r := number(2), number(3), number(4)
		high := (r>>3&1)<<7 | (rm>>4)<<6 | (rm>>3&1)<<5 | (r>>4)<<4
		prefix := 0x62 | (high^0xf2)<<8 | (v&15<<3^0x7e)<<16 | (v>>4<<3^0x48)<<24
		return fmt.Appendf(nil, "LONG $%#08x; WORD $%#04x // %s%s", prefix, opcode|(0xc0|r&7<<3|rm&7)<<8, name, line[len(parts[1]):])
	})
}
