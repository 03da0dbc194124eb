package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/graph"
)

func withPairs(t *testing.T) *Kernels {
	if k := Supported()[0]; k.BFloat16 {
		return k
	}
	t.Skip("the processor lacks the instructions")
	return nil
}

func sameBits(a, b []float32) bool { return slices.Equal(graph.Cast[uint32](a), graph.Cast[uint32](b)) }

func fromBFloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

func TestHalfMatricesRoundToEvenAndStayInTheirColumns(t *testing.T) {
	k := withPairs(t)
	for seed := range uint64(120) {
		r := newTrial(seed)
		x, back, half, first := r.matrix(), r.matrix(), r.matrix(), r.IntN(4)
		for i := 0; i < len(x.Data); i += 3 { // ties
			graph.Cast[uint32](x.Data)[i] = math.Float32bits(x.Data[i])&^0xffff | 0x8000
		}
		half.Half = true
		got := graph.Cast[uint16](half.Data)
		want := slices.Clone(got)
		k.Transform(r.size, half.At(0, first), x, Matrix{}, nil, nil, nil, false)
		k.Transform(r.size, back, half.At(0, first), Matrix{}, nil, nil, nil, false)
		for i := range r.size.Rows {
			for j, x := range x.row(i, r.size.Columns) {
				at, rounded := first+i*half.Stride()+j, graph.RoundToBFloat16(x)
				if want[at] = got[at]; !agree(fromBFloat16(got[at]), rounded, 0, 0) || !agree(back.At(i, j).Data[0], rounded, 0, 0) {
					t.Fatalf("seed %d: %g is stored as %#x and read as %g", seed, x, got[at], back.At(i, j).Data[0])
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: a store leaves its columns", seed)
		}
	}
}

// Small whole numbers make every product exact, so that two dense products give the very same result.
func TestProductsOfPairsMatchTwoDenseOnes(t *testing.T) {
	for kind, encode := range map[Kind]func(float32) uint16{
		BFloat16Pairs: func(x float32) uint16 { return uint16(math.Float32bits(x) >> 16) },
		Int16Pairs:    func(x float32) uint16 { return uint16(int16(x)) },
	} {
		for seed, k := range slices.Repeat(native(), 120) {
			if kind == BFloat16Pairs && !k.BFloat16 || !k.Int16 {
				continue
			}
			r := newTrial(4*uint64(seed) + 1)
			p := r.product(kind)
			p.Sum, p.Scale, p.Run = nil, slices.Repeat([]float32{1}, p.Columns), RunStep*(1+r.IntN(4))
			p.Terms = nil
			for range p.Run / RunStep * (1 + r.IntN(3)) {
				first := r.Int32N(reach) - reach/2
				for i := range int32(RunStep) {
					p.Terms = append(p.Terms, Term{first + i, r.Int32N(reach)})
				}
			}
			for i := range p.C {
				p.C[i] = float32(r.IntN(99))
			}
			want := p
			want.Kind, want.A, want.B, want.C = Dense, slices.Clone(p.A), slices.Clone(p.B), slices.Clone(p.C)
			for side := range 2 {
				for _, operand := range [][2][]float32{{want.A, p.A}, {want.B, p.B}} {
					for i := range operand[0] {
						operand[0][i] = float32(r.IntN(199) - 99)
						graph.Cast[[2]uint16](operand[1])[i][side] = encode(operand[0][i])
					}
				}
				(&Unit{Kernels: &portable}).Multiply(want)
				want.Accumulate = true
			}
			if (&Unit{Kernels: k}).Multiply(p); !sameBits(p.C, want.C) {
				t.Fatalf("kind %d, seed %d: got %v, want %v", kind, seed, p.C, want.C)
			}
		}
	}
}

func TestIntegersRoundToEvenAndStayInTheirColumns(t *testing.T) {
	for seed, k := range slices.Repeat(native(), 60) {
		if !k.Int16 {
			continue
		}
		r := newTrial(4*uint64(seed) + 1)
		r.size.Columns += r.size.Columns % 2
		x, out, peaks := r.matrix(), r.matrix(), make([]float32, r.size.Columns+Slack)
		out.Half = true
		got := graph.Cast[int16](out.Data)
		want, wantPeaks := slices.Clone(got), slices.Clone(peaks)
		k.Peaks(r.size, x, peaks)
		k.Quantise(r.size, out, x, 1000)
		for i := range r.size.Rows {
			for j, x := range x.row(i, r.size.Columns) {
				wantPeaks[j], want[i*out.Stride()+j] = max(wantPeaks[j], x, -x), int16(math.RoundToEven(float64(x*1000)))
			}
		}
		if !slices.Equal(got, want) || !slices.Equal(peaks, wantPeaks) {
			t.Fatalf("%s, seed %d: got %v with peaks %v, want %v and %v", k.Name, seed, got, peaks, want, wantPeaks)
		}
	}
}
