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

// logs returns log p and log(1 − p). From logits, a confidently wrong output keeps its gradient.
func (p prediction) logs() (present, absent nn.Tensor) {
	if p.logit != nil {
		return p.logit.Scale(-1).Softplus().Scale(-1), p.logit.Softplus().Scale(-1)
	}
	return p.probability.ClampMin(probabilityFloor).Log(), p.probability.Complement().ClampMin(probabilityFloor).Log()
}

// entropy is the binary cross entropy of each element.
func (p prediction) entropy(y nn.Tensor) nn.Tensor {
	if p.logit != nil {
		return p.logit.Softplus().Sub(p.logit.Mul(y))
	}
	present, absent := p.logs()
	return y.Mul(present).Add(y.Complement().Mul(absent)).Scale(-1)
}

// A loss compares a prediction with targets from 0 to 1, and gives the mean over their elements.
type loss func(p prediction, target nn.Tensor) nn.Tensor

var losses = map[string]loss{"bce": bce, "afl": afl, "cre": cre}

// bce is binary cross entropy.
func bce(p prediction, y nn.Tensor) nn.Tensor { return p.entropy(y).MeanAll() }

// afl is the asymmetric focal loss. Its powers are taken from the logarithms, as a probability may round to 0 or 1:
//
//	−[(1 − p)^γ·y·log p + p^ζ·(1 − y)·log(1 − p)]
func afl(p prediction, y nn.Tensor) nn.Tensor {
	const gamma, zeta = 0.0625, 1
	present, absent := p.logs()
	active := absent.Scale(gamma).Exp().Mul(y).Mul(present)
	inactive := present.Scale(zeta).Exp().Mul(y.Complement()).Mul(absent)
	return active.Add(inactive).MeanAll().Scale(-1)
}

// cre is confidence regularized entropy, which leaves an output alone once it is close to its target:
//
//	BCE·[|p − y| > γ]
func cre(p prediction, y nn.Tensor) nn.Tensor {
	const gamma = 0.01
	return p.entropy(y).Mul(outside(p.probability.Sub(y), -gamma, gamma)).MeanAll()
}

// above, below and outside are 1 where x is so, and 0 elsewhere.
func above(x nn.Tensor, limit float32) nn.Tensor       { return x.Greater(x.Graph().Scalar(limit)) }
func below(x nn.Tensor, limit float32) nn.Tensor       { return x.Graph().Scalar(limit).Greater(x) }
func outside(x nn.Tensor, low, high float32) nn.Tensor { return below(x, low).Add(above(x, high)) }

// both adds a term of the frame outputs to that of the clip outputs.
func both(term func(of func(model.Output) prediction) nn.Tensor) nn.Tensor {
	return term(frames).Add(term(clips))
}

// distance is the mean squared error of the frames plus that of the clips.
func distance(a, b model.Output) nn.Tensor {
	return mse(a.Frames, b.Frames).Add(mse(a.Clips, b.Clips))
}

func mse(a, b nn.Tensor) nn.Tensor {
	difference := a.Sub(b)
	return difference.Mul(difference).MeanAll()
}

// sum adds terms, of which those of absent parts are nil.
func sum(terms ...nn.Tensor) (total nn.Tensor) {
	for _, term := range terms {
		if total == nil {
			total = term
		} else if term != nil {
			total = total.Add(term)
		}
	}
	return total
}
