package mobilenet

import (
	"iter"
	"math"

	"github.com/resct/resct-gpu/graph/nn"
)

const headName = "head"

// The sizes of the trained part.
const headChannels, gruUnits, gruLayers = 128, 64, 1

// head narrows the backbone's features for the GRU.
type head struct {
	standardise *nn.Standardise
	narrow      *nn.Linear
}

func newHead(p nn.Params, features, channels int) *head {
	return &head{nn.NewStandardise(p, features), nn.NewLinear(p.Sub("narrow"), features, channels)}
}

func (h *head) Forward(features nn.Tensor, pass nn.Pass) nn.Tensor {
	wholeFeatures := pass // there are many, so half as many again are dropped
	wholeFeatures.DropoutRate = min(1.5*pass.DropoutRate, (1+pass.DropoutRate)/2)
	x := pass.Dropout(h.narrow.Forward(h.standardise.Forward(features, wholeFeatures)).SiLU())
	return x.Reshape(x.Shape[0], x.Shape[nn.TimeAxis], 1, x.Shape.Last())
}

// Standardise sets the head's centres and spreads from the features of some clips, each [frame, feature]. A spread is
// the feature's deviation plus a tenth of the mean one, so that a feature that hardly varies is not blown up.
func Standardise(weights nn.State, clips iter.Seq[[]float32]) {
	const meanShare, leastSpread = 0.1, 1e-3
	centres, spreads := weights[headName+".centre"].Float32s(), weights[headName+".spread"].Float32s()
	width, frames := len(centres), 0.0
	sums, squares := make([]float64, width), make([]float64, width)
	for clip := range clips {
		for ; len(clip) > 0; clip, frames = clip[width:], frames+1 {
			for i, x := range clip[:width] {
				sums[i], squares[i] = sums[i]+float64(x), squares[i]+float64(x)*float64(x)
			}
		}
	}
	if frames == 0 {
		return
	}
	var total float64
	for i, sum := range sums {
		deviation := math.Sqrt(max(0, squares[i]-sum*sum/frames) / max(1, frames-1))
		centres[i], spreads[i], total = float32(sum/frames), float32(deviation), total+deviation
	}
	for i := range spreads {
		spreads[i] += float32(max(meanShare*total/float64(width), leastSpread))
	}
}
