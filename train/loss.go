package train

import (
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A prediction is probabilities, with their logits where they have any.
type prediction struct{ probability, logit nn.Tensor }

func frames(o model.Output) prediction { return prediction{o.Frames, o.Logits} }
func clips(o model.Output) prediction  { return prediction{probability: o.Clips} }

// probabilityFloor keeps a logarithm and its gradient finite.
const probabilityFloor = 1e-30

// A loss compares a prediction with targets from 0 to 1, and gives the mean over their elements.
type loss func(p prediction, target nn.Tensor) nn.Tensor

var losses = map[string]loss{"bce": bce}

// bce is binary cross entropy. From logits, a confidently wrong output keeps its gradient.
func bce(p prediction, y nn.Tensor) nn.Tensor {
	if p.logit != nil {
		return p.logit.Softplus().Sub(p.logit.Mul(y)).MeanAll()
	}
	present := y.Mul(p.probability.AtLeast(probabilityFloor).Log())
	absent := y.Complement().Mul(p.probability.Complement().AtLeast(probabilityFloor).Log())
	return present.Add(absent).MeanAll().Times(-1)
}

// distance is the mean squared error of the frames plus that of the clips.
func distance(a, b model.Output) nn.Tensor {
	return mse(a.Frames, b.Frames).Add(mse(a.Clips, b.Clips))
}

func mse(a, b nn.Tensor) nn.Tensor {
	difference := a.Sub(b)
	return difference.Mul(difference).MeanAll()
}
