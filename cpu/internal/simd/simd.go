// Package simd holds the inner loops of the CPU backend, in portable Go and in assembly that the generate folder
// writes. The assembly checks no bounds.
package simd

import (
	"runtime"
	"unsafe"
)

//go:generate go run -C generate .

// Slack is the most elements that a [Product] reads past its last column. It uses none of them.
const Slack = 16

// Supported lists the kernels that this processor can run, fastest first.
func Supported() []*Kernels { return append(native(), &portable) }

// From returns the matrix from a row on.
func (m Matrix) From(row int) Matrix { return m.At(row, 0) }

// At returns the matrix from a row and a column on.
func (m Matrix) At(row, column int) Matrix {
	if m.Data == nil {
		return m
	}
	return Matrix{m.Data[row*m.Stride+column:], m.Stride}
}

// Product is a matrix product whose rows and terms are looked up in tables, which makes it a convolution, or either
// of its gradients, with no copying. For each row and each column j:
//
//	C[row.C + j] = Σ A[row.A + term.A]·B[term.B + j]
type Product struct {
	A, B, C []float32
	Rows    []Row
	Terms   []Term
	Columns int
	// Depthwise moves along A with the column too: A[row.A + term.A + j].
	Depthwise bool
	// Accumulate adds to C.
	Accumulate bool
	// Ahead is memory that is needed next. It is fetched while the product keeps the arithmetic busy.
	Ahead [2][]float32
}

// Unit runs kernels for one goroutine.
type Unit struct {
	*Kernels
	last [8]Row
}

// Multiply computes a product.
func (k *Unit) Multiply(p Product) {
	t := &k.dense
	if p.Depthwise {
		t = &k.depthwise
	}
	// The last rows are repeated up to a whole height. A tile loads all of C before it stores any, so that is harmless.
	whole := len(p.Rows) / t.height * t.height
	last := k.last[:0]
	for i := whole; whole < len(p.Rows) && len(last) < t.height; i++ {
		last = append(last, p.Rows[min(i, len(p.Rows)-1)])
	}

	vectors := (p.Columns + k.lanes - 1) / k.lanes
	panels := (vectors + len(t.tiles) - 1) / len(t.tiles)
	steps := uintptr(whole / t.height * len(p.Terms))
	var ahead [2]Stream
	for i, memory := range p.Ahead {
		if len(memory) == 0 {
			memory = p.B[:0]
		}
		total := max(1, steps*uintptr(panels))
		ahead[i] = Stream{uintptr(unsafe.Pointer(unsafe.SliceData(memory))), min(64, (4*uintptr(len(memory))+total-1)/total)}
	}

	for column := 0; panels > 0; panels-- {
		width := (vectors + panels - 1) / panels
		a, columns := p.A, min(width*k.lanes, p.Columns-column)
		if p.Depthwise {
			a = a[column:]
		}
		if whole > 0 {
			t.tiles[width-1](a, p.B[column:], p.C[column:], p.Rows[:whole], p.Terms, columns, p.Accumulate, ahead)
		}
		for i := range ahead {
			ahead[i].Address += steps * ahead[i].Step
		}
		if len(last) > 0 {
			t.tiles[width-1](a, p.B[column:], p.C[column:], last, p.Terms, columns, p.Accumulate, ahead)
		}
		column, vectors = column+columns, vectors-width
	}
}

// flushToZero is the default x86 mode, but with denormal inputs and results taken as zero.
const flushToZero = 0x1f80 | 1<<6 | 1<<15

// WithoutDenormals runs work with denormal numbers taken as zero, on processors that are slow with them.
func (k *Kernels) WithoutDenormals(work func()) {
	if k.control != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer k.control(k.control(flushToZero))
	}
	work()
}
