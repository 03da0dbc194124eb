package cpu

import (
	"iter"
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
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

// packing arranges weights as the B of a product: a row for each tap and each channel of a group, or each pair of
// them. The columns of all groups are adjacent.
type packing struct {
	kind                                     simd.Kind
	groups, taps, channels, columns          int
	groupStride, channelStride, columnStride int // in the weights, where taps are adjacent
}

// transposed is the packing that multiplies by a weight [outputs, inputs, taps].
func transposed(outputs, inputs, taps int) packing {
	return packing{simd.Dense, 1, taps, inputs, outputs, 0, taps, inputs * taps}
}

func paired(kind simd.Kind) bool { return kind == simd.BFloat16Pairs || kind == simd.Int16Pairs }

// depth is the rows of a tap.
func (p packing) depth() int { return words(simd.Matrix{Half: paired(p.kind)}, p.channels) }

func (p packing) rows() int { return p.taps * p.depth() }

func (p packing) size() int { return p.rows() * pitch(p.columns) }

// reversed is the packing that multiplies from the outputs back to the inputs.
func (p packing) reversed() packing {
	p.channels, p.columns = p.columns/p.groups, p.channels*p.groups
	p.channelStride, p.columnStride = p.columnStride, p.channelStride
	return p
}

// terms pairs the channels at some distance in a patch with the rows of a tap.
func (p packing) terms(tap int, distance int32) []simd.Term {
	terms := make([]simd.Term, p.depth())
	for i := range terms {
		terms[i] = simd.Term{A: distance + int32(i), B: int32((tap*len(terms) + i) * pitch(p.columns))}
	}
	return terms
}

// multiply computes all groups of a product whose tables are those of the first.
func (p packing) multiply(w *worker, product simd.Product) {
	product.Groups, product.GroupDepth, product.Columns = p.groups, p.depth(), p.columns
	w.Multiply(product)
}

// rowsPerTask keeps the work of packing in pieces of a useful size.
func (p packing) rowsPerTask() int { return max(line, chunk/p.columns) }

// run is one group's part of a packed row. Its plain weights start at the first of them.
type run struct{ packed, plain []float32 }

func (p packing) runs(packed, plain []float32, from, to int) iter.Seq[run] {
	return func(yield func(run) bool) {
		depth, width, pitch := p.depth(), p.columns/p.groups, pitch(p.columns)
		for i := from; i < to; i++ {
			first := i%depth*(p.channels/depth)*p.channelStride + i/depth
			for group := range p.groups {
				if !yield(run{packed[i*pitch+group*width:][:width], plain[first+group*p.groupStride:]}) {
					return
				}
			}
		}
	}
}

// pack fills some rows.
func (p packing) pack(packed, plain []float32, from, to int) {
	for r := range p.runs(packed, plain, from, to) {
		if p.kind == simd.BFloat16Pairs {
			pairs := graph.Cast[[2]uint16](r.packed)
			for j := range pairs {
				pairs[j] = [2]uint16{toBFloat16(r.plain[j*p.columnStride]), toBFloat16(r.plain[j*p.columnStride+p.channelStride])}
			}
			continue
		}
		for j := range r.packed {
			r.packed[j] = r.plain[j*p.columnStride]
		}
	}
}

func toBFloat16(x float32) uint16 { return uint16(math.Float32bits(graph.RoundToBFloat16(x)) >> 16) }

func (p packing) unpack(packed, plain []float32, from, to int) {
	for r := range p.runs(packed, plain, from, to) {
		for j, x := range r.packed {
			r.plain[j*p.columnStride] = x
		}
	}
}

// pack adds a stage that packs weights, which are not to be integers.
func (c *compiler) pack(p packing, weights *graph.Tensor) persistent {
	packed, plain := persistent(c.persistent.take(p.size())), c.floats(weights)
	c.prepare(weights, p.rows(), p.rowsPerTask(), func(w *worker, from, to int) { p.pack(packed.in(w), plain, from, to) })
	return packed
}

// prepare adds a stage that works on weights. If no run changes them, it runs only after the host has written.
func (c *compiler) prepare(weights *graph.Tensor, total, size int, run func(w *worker, from, to int)) {
	changing, written := slices.ContainsFunc(c.changing, weights.Overlaps), &c.written
	c.ranges(total, size, func(w *worker, from, to int) {
		if changing || *written {
			run(w, from, to)
		}
	})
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
