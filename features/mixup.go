package features

import (
	"math"
	"math/rand/v2"

	"github.com/resct/resct-gpu/graph"
)

// Mixup blends each clip with a partner (Zhang et al., 2018), on mel magnitudes and labels alike.
type Mixup struct {
	Probability float64 // that a step is mixed
	Alpha       float64 // a clip's own share is drawn from Beta(Alpha, Alpha); above 0 and at most 1
}

// Blend is one step's draw: clip i becomes Share of itself, and the rest of clip Partners[i].
type Blend struct {
	Share    float64
	Partners []int
}

// Draw draws for a batch made of groups of the given sizes. Partners come from a clip's own group.
func (m Mixup) Draw(random *rand.Rand, groups ...int) Blend {
	blend := Blend{Share: 1}
	if random.Float64() < m.Probability {
		blend.Share = beta(m.Alpha, random)
	}
	for _, size := range groups {
		first := len(blend.Partners)
		for _, i := range random.Perm(size) {
			blend.Partners = append(blend.Partners, first+i)
		}
	}
	return blend
}

// beta is Jöhnk's method, in logarithms so that a small alpha does not underflow.
func beta(alpha float64, random *rand.Rand) float64 {
	for {
		x, y := -random.ExpFloat64()/alpha, -random.ExpFloat64()/alpha
		if math.Exp(x)+math.Exp(y) <= 1 {
			return 1 / (1 + math.Exp(y-x))
		}
	}
}

// Mix applies a [Blend] in a graph, to a run of whole groups.
type Mix struct {
	first           int
	share, partners *graph.Tensor
}

// NewMix declares the inputs that mix clips from (included) to (excluded) of a batch.
func NewMix(g *graph.Graph, from, to int) Mix {
	return Mix{from, g.Input(graph.Float32, 1), g.Input(graph.Int32, to-from)}
}

// Labels mixes the labels of the mix's first clips, which are whole groups too.
func (m Mix) Labels(labels *graph.Tensor) *graph.Tensor { return m.rows(labels) }

func (m Mix) rows(t *graph.Tensor) *graph.Tensor {
	if m.partners == nil {
		return t
	}
	return Interpolate(t, m.partners.Slice(0, t.Shape[0]), m.share)
}

// Interpolate returns share·t + (1 − share)·t[partners].
func Interpolate(t, partners, share *graph.Tensor) *graph.Tensor {
	return t.Mul(share).Add(t.Gather(partners).Mul(share.Complement()))
}

// Fill sets the next run's draw.
func (m Mix) Fill(p *graph.Program, blend Blend) {
	if m.partners == nil {
		return
	}
	graph.Fill[float32](p, m.share)[0] = float32(blend.Share)
	partners := graph.Fill[int32](p, m.partners)
	for i := range partners {
		partners[i] = int32(blend.Partners[m.first+i] - m.first)
	}
}
