// Package simd holds the inner loops of the CPU backend and of the audio decoders, in portable Go and in assembly that
// the generate folder writes. The assembly checks no bounds.
package simd

import (
	"runtime"
	"unsafe"
)

//go:generate go run -C generate .

// Slack is the most elements that a [Product] reads past its last column. It uses none of them.
const Slack = 16

// RunStep is the terms that a product of integers takes at once. They are adjacent in A.
const RunStep = 4

const cacheLine = 64

// Supported lists the kernels that this processor can run, fastest first.
func Supported() []*Kernels { return append(native(), &portable) }

// Rough returns faster kernels, whose SiLU and gates may be off by 1e-4 of their size. Numbers of 16 bits lose more.
func (k *Kernels) Rough() *Kernels {
	rough := *k
	if k.roughen != nil {
		k.roughen(&rough)
	}
	return &rough
}

// Stride is the distance between rows, in numbers.
func (m Matrix) Stride() int { return int(m.stride) }

// Strided is the same memory with its rows another distance apart.
func (m Matrix) Strided(stride int) Matrix {
	m.stride = int32(stride)
	return m
}

// From returns the matrix from a row on.
func (m Matrix) From(row int) Matrix { return m.At(row, 0) }

// At returns the matrix from a row and a column on.
func (m Matrix) At(row, column int) Matrix {
	if m.Data == nil {
		return m
	}
	offset := row*m.Stride() + column
	if !m.Half {
		m.Data = m.Data[offset:]
	} else if m.Data = m.Data[offset/2:]; offset%2 == 1 { // the words lose their alignment, which amd64 and arm64 allow
		m.Data = unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(&m.Data[0]), 2)), len(m.Data))
	}
	return m
}

// Product is a matrix product whose rows and terms are looked up in tables, which makes it a convolution, or either
// of its gradients, with no copying. For each row and each column j:
//
//	C[row.C + j] = Σ A[row.A + term.A]·B[term.B + j]
type Product struct {
	Kind    Kind
	A, B, C []float32
	Rows    []Row
	Terms   []Term
	Columns int
	// Groups, if above 1, cuts the columns into so many equal runs. Each reads A GroupDepth further on than the last.
	Groups, GroupDepth int
	// Half says that C holds bfloat16, as a [Mixed] may.
	Half bool
	// Run is the most terms of [Int16Pairs] that are summed as integers, before they are added in float32. It is a
	// multiple of [RunStep], the terms are one or more whole runs, and the sum of each must fit 32 bits.
	Run int
	// Scale multiplies each column of the sums of [Int16Pairs].
	Scale []float32
	// Accumulate adds to C.
	Accumulate bool
	// Sum and Squares, if set, have the rows of the result, as stored, and their squares added to them.
	Sum, Squares []float32
	// Ahead is memory that is needed next. It is fetched while the product keeps the arithmetic busy.
	Ahead [2][]float32
}

// Unit runs kernels for one goroutine.
type Unit struct {
	*Kernels
	last    [8]Row
	partial [13*8 + 16]float32 // the largest tile, and room to start it on a cache line
}

// shortKinds has the lower tiles of each kind, if there are any.
var shortKinds = [kinds]Kind{Dense: shortDense, Depthwise: Depthwise, BFloat16Pairs: BFloat16Pairs, Int16Pairs: shortInt16Pairs}

// Multiply computes a product, in panels of columns whose part of B stays in the cache.
func (u *Unit) Multiply(p Product) {
	t, result := &u.tilings[p.Kind], Mixed{Data: p.C, Half: p.Half}
	if short := &u.tilings[shortKinds[p.Kind]]; len(p.Rows) <= short.height {
		t = short
	}
	// The last rows are repeated up to a whole height. A tile loads all of C before it stores any, so that is harmless.
	blocks := len(p.Rows) / t.height
	whole, rest, last := p.Rows[:blocks*t.height], p.Rows[blocks*t.height:], u.last[:0]
	for len(rest) > 0 && len(last) < t.height {
		last = append(last, rest[min(len(last), len(rest)-1)])
	}

	groups, partial := max(1, p.Groups), u.partial[-uintptr(unsafe.Pointer(&u.partial))%cacheLine/4:]
	vectors := (p.Columns/groups + u.lanes - 1) / u.lanes
	panels, steps := (vectors+len(t.tiles)-1)/len(t.tiles), blocks*(len(p.Terms)/t.termsPerFetch)
	ahead := [2]Stream{stream(p.Ahead[0], p.B, groups*panels*steps), stream(p.Ahead[1], p.B, groups*panels*steps)}
	for group := range groups {
		column, end := group*p.Columns/groups, (group+1)*p.Columns/groups
		for vectors, panels := vectors, panels; panels > 0; panels-- {
			width := (vectors + panels - 1) / panels
			tile, columns := t.tiles[width-1], min(width*u.lanes, end-column)
			a, b, c, scale := p.A[group*p.GroupDepth:], p.B[column:], result.At(0, column), from(p.Scale, column)
			if p.Kind == Depthwise {
				a = a[column:]
			}
			if len(whole) > 0 {
				tile(a, b, c, scale, partial, from(p.Sum, column), from(p.Squares, column), whole, p.Terms, columns, p.Run, p.Accumulate, ahead)
			}
			for i := range ahead {
				ahead[i].Address += uintptr(steps) * ahead[i].Step
			}
			if len(last) > 0 {
				tile(a, b, c, scale, partial, nil, nil, last, p.Terms, columns, p.Run, p.Accumulate, ahead)
			}
			column, vectors = column+columns, vectors-width
		}
	}
	if p.Sum != nil {
		for _, row := range rest {
			result := result.At(0, int(row.C))
			u.Sum(Size{1, p.Columns}, result, result, p.Sum, p.Squares)
		}
	}
}

func from(optional []float32, i int) []float32 { return optional[min(i, len(optional)):] }

// stream spreads the fetching of some memory over a number of steps. Without memory, it points at atHand and stays there.
func stream(memory, atHand []float32, steps int) Stream {
	if len(memory) == 0 || steps == 0 {
		return Stream{Address: uintptr(unsafe.Pointer(unsafe.SliceData(atHand)))}
	}
	return Stream{uintptr(unsafe.Pointer(&memory[0])), uintptr(min(cacheLine, (4*len(memory)+steps-1)/steps))}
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
