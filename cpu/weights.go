package cpu

import (
	"slices"

	"github.com/resct/resct-gpu/cpu/internal/simd"
	"github.com/resct/resct-gpu/graph"
)

// productHeight is a number of rows that no instruction set's products have to round up.
const productHeight = 8

// pitch is the distance between rows of some columns in scratch memory. Rows start on cache lines, and avoid the
// strides that would crowd them into a few sets of the cache.
func pitch(columns int) int {
	if columns <= line {
		return columns
	}
	lines := ceilDiv(columns, line)
	if lines%4 == 0 {
		lines++
	}
	return lines * line
}

// packing arranges weights as the B of a product: a row for each tap and channel, whose columns are adjacent.
type packing struct {
	taps, channels, columns     int
	channelStride, columnStride int // in the weights, where taps are adjacent
}

// transposed is the packing that multiplies by a weight [outputs, inputs, taps].
func transposed(outputs, inputs, taps int) packing {
	return packing{taps, inputs, outputs, taps, inputs * taps}
}

func (p packing) rows() int { return p.taps * p.channels }

func (p packing) size() int { return p.rows() * pitch(p.columns) }

// reversed is the packing that multiplies from the outputs back to the inputs.
func (p packing) reversed() packing {
	return packing{p.taps, p.columns, p.channels, p.columnStride, p.channelStride}
}

// terms pairs the channels at some distance in a patch with the rows of a tap.
func (p packing) terms(tap int, distance int32) []simd.Term {
	terms := make([]simd.Term, p.channels)
	for i := range terms {
		terms[i] = simd.Term{A: distance + int32(i), B: int32((tap*p.channels + i) * pitch(p.columns))}
	}
	return terms
}

// rowsPerTask keeps the work of packing in pieces of a useful size.
func (p packing) rowsPerTask() int { return max(line, chunk/p.columns) }

// row returns one row of packed weights, and the plain weights from its first element on.
func (p packing) row(i int, packed, plain []float32) (_, _ []float32) {
	return packed[i*pitch(p.columns):][:p.columns], plain[i%p.channels*p.channelStride+i/p.channels:]
}

func (p packing) pack(packed, plain []float32, from, to int) {
	for i := from; i < to; i++ {
		packed, plain := p.row(i, packed, plain)
		for j := range packed {
			packed[j] = plain[j*p.columnStride]
		}
	}
}

func (p packing) unpack(packed, plain []float32, from, to int) {
	for i := from; i < to; i++ {
		packed, plain := p.row(i, packed, plain)
		for j, x := range packed {
			plain[j*p.columnStride] = x
		}
	}
}

// pack adds a stage that packs weights. Those that no run changes are packed again only after the host has written.
func (c *compiler) pack(p packing, weights *graph.Tensor) lasting {
	packed, plain := lasting(c.lasting.take(p.size())), c.floats(weights)
	changing, fresh := slices.ContainsFunc(c.changing, weights.Overlaps), &c.fresh
	c.ranges(p.rows(), p.rowsPerTask(), func(w *worker, from, to int) {
		if changing || *fresh {
			p.pack(packed.in(w), plain, from, to)
		}
	})
	return packed
}

// rowTable is the rows of a product of plain matrices, the given strides apart.
func rowTable(count, a, c int) []simd.Row {
	rows := make([]simd.Row, count)
	for i := range rows {
		rows[i] = simd.Row{A: int32(i * a), C: int32(i * c)}
	}
	return rows
}

// termTable is the terms of a product of plain matrices, the given strides apart.
func termTable(count, a, b int) []simd.Term {
	terms := make([]simd.Term, count)
	for i := range terms {
		terms[i] = simd.Term{A: int32(i * a), B: int32(i * b)}
	}
	return terms
}
