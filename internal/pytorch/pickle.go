package pytorch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A pickle is a program for a stack machine. This one only builds data, and calls nothing. It is not a library's, because
// those allocate whatever length a file claims, and Go cannot recover from a lack of memory.

// Beside nil, bool, int, float64 and string, a pickle's values are these.
type (
	list   struct{ items []any } // or a tuple
	dict   struct{ pairs []any } // keys and values in turn
	global string                // the name of a class or function
	call   struct {              // that was not made
		function  global
		arguments []any
	}
	reference struct{ id any } // to a storage
	opaque    struct{}         // anything else
)

type machine struct {
	rest  []byte
	stack []any
	marks []int // heights of the stack
	memo  map[int]any
	err   error // the first; later steps work on zeros
}

// unpickle runs a pickle of protocol 2 to 5, in time and memory that are proportional to its length.
func unpickle(data []byte) (any, error) {
	m := &machine{rest: data, memo: map[int]any{}}
	for m.err == nil {
		opcode := byte(m.unsigned(1))
		if opcode == '.' {
			return m.pop(1)[0], m.err
		}
		m.step(opcode)
	}
	return nil, m.err
}

func (m *machine) step(opcode byte) {
	switch opcode {
	case 0x80: // PROTO
		m.take(1)
	case 0x95: // FRAME
		m.take(8)
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))
	case '0': // POP
		m.pop(1)
	case '1': // POP_MARK
		m.popToMark()

	case 'N': // NONE
		m.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		m.push(opcode == 0x88)
	case 'K', 'M': // BININT1, BININT2
		m.push(m.operand(opcode))
	case 'J': // BININT
		m.push(int(int32(m.unsigned(4))))
	case 0x8a, 0x8b: // LONG1, LONG4
		m.push(integer(m.take(m.operand(opcode))))
	case 'G': // BINFLOAT
		m.push(math.Float64frombits(binary.BigEndian.Uint64(m.word(8))))
	case 0x8c, 'X', 'U', 'T': // SHORT_BINUNICODE, BINUNICODE, SHORT_BINSTRING, BINSTRING
		m.push(string(m.take(m.operand(opcode))))
	case 'C', 'B', 0x96: // SHORT_BINBYTES, BINBYTES, BYTEARRAY8
		m.take(m.operand(opcode))
		m.push(opaque{})

	case ')', ']', 0x8f: // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
		m.push(&list{})
	case 0x85, 0x86, 0x87: // TUPLE1, TUPLE2, TUPLE3
		m.push(&list{m.pop(int(opcode - 0x84))})
	case 't', 0x91: // TUPLE, FROZENSET
		m.push(&list{m.popToMark()})
	case '}': // EMPTY_DICT
		m.push(&dict{})
	case 'a': // APPEND
		m.extend(m.pop(1))
	case 's': // SETITEM
		m.extend(m.pop(2))
	case 'e', 'u', 0x90: // APPENDS, SETITEMS, ADDITEMS
		m.extend(m.popToMark())

	case 'q', 'r': // BINPUT, LONG_BINPUT
		m.memo[m.operand(opcode)] = m.top()
	case 0x94: // MEMOIZE
		m.memo[len(m.memo)] = m.top()
	case 'h', 'j': // BINGET, LONG_BINGET
		m.push(m.memo[m.operand(opcode)])

	case 'c': // GLOBAL
		m.push(nameOf(m.line(), m.line()))
	case 0x93: // STACK_GLOBAL
		parts := m.pop(2)
		m.push(nameOf(as[string](parts[0]), as[string](parts[1])))
	case 'R', 0x81: // REDUCE, NEWOBJ
		parts := m.pop(2)
		m.push(resultOf(as[global](parts[0]), itemsOf(parts[1])))
	case 0x92: // NEWOBJ_EX
		m.pop(3)
		m.push(opaque{})
	case 'b': // BUILD sets an object's attributes, which nothing here needs
		m.pop(1)
	case 'Q': // BINPERSID
		m.push(&reference{m.pop(1)[0]})
	default:
		m.fail(fmt.Errorf("has the unknown instruction %#02x", opcode))
	}
}

func nameOf(module, name string) global {
	return global(fmt.Sprintf("%.100s.%.100s", module, name))
}

func resultOf(function global, arguments []any) any {
	switch {
	case function == "collections.OrderedDict":
		return &dict{}
	case function == "torch._utils._rebuild_parameter" && len(arguments) > 0:
		return arguments[0]
	}
	return &call{function, arguments}
}

// integer decodes a little-endian number in two's complement.
func integer(digits []byte) any {
	if len(digits) > 8 {
		return opaque{}
	}
	var word [8]byte
	unused := 64 - 8*copy(word[:], digits)
	return int(int64(binary.LittleEndian.Uint64(word[:])) << unused >> unused)
}

// as gives the zero T for a value of another type.
func as[T any](value any) T {
	t, _ := value.(T)
	return t
}

func itemsOf(value any) []any {
	if l, ok := value.(*list); ok {
		return l.items
	}
	return nil
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) take(n int) (data []byte) {
	if n < 0 || n > len(m.rest) {
		m.fail(errors.New("ends early"))
		return nil
	}
	data, m.rest = m.rest[:n], m.rest[n:]
	return data
}

// word takes n bytes, and pads them to eight.
func (m *machine) word(n int) []byte {
	var word [8]byte
	copy(word[:], m.take(n))
	return word[:]
}

func (m *machine) unsigned(width int) int { return int(binary.LittleEndian.Uint64(m.word(width))) }

// operandWidths has the bytes in the number, length or index that follows an instruction.
var operandWidths = [256]int{
	'K': 1, 0x8a: 1, 0x8c: 1, 'U': 1, 'C': 1, 'q': 1, 'h': 1, 'M': 2, 0x8b: 4, 'X': 4, 'T': 4, 'B': 4, 'r': 4, 'j': 4, 0x96: 8,
}

func (m *machine) operand(opcode byte) int { return m.unsigned(operandWidths[opcode]) }

func (m *machine) line() string {
	defer m.take(1)
	return string(m.take(bytes.IndexByte(m.rest, '\n')))
}

func (m *machine) push(value any) { m.stack = append(m.stack, value) }

func (m *machine) pop(n int) []any {
	values := make([]any, max(n, 0))
	if n < 0 || n > len(m.stack) {
		m.fail(errors.New("uses a value that it does not have"))
		return values
	}
	copy(values, m.stack[len(m.stack)-n:])
	m.stack = m.stack[:len(m.stack)-n]
	return values
}

func (m *machine) popToMark() []any {
	if len(m.marks) == 0 {
		return m.pop(-1)
	}
	height := m.marks[len(m.marks)-1]
	m.marks = m.marks[:len(m.marks)-1]
	return m.pop(len(m.stack) - height)
}

func (m *machine) top() any {
	value := m.pop(1)[0]
	m.push(value)
	return value
}

// extend adds to the container on the stack. An object of an unknown class stays as it is.
func (m *machine) extend(values []any) {
	switch container := m.top().(type) {
	case *list:
		container.items = append(container.items, values...)
	case *dict:
		container.pairs = append(container.pairs, values...)
	}
}
