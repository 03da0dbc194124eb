package method

import (
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A Prediction holds probabilities, and their logits if they have any.
type Prediction struct{ Probability, Logit nn.Tensor }

// Frames and Clips pick one of a network's two outputs.
func Frames(o model.Output) Prediction { return Prediction{o.Frames, o.Logits} }
func Clips(o model.Output) Prediction  { return Prediction{Probability: o.Clips} }

// probabilityFloor keeps a logarithm and its gradient finite.
const probabilityFloor = 1e-30

// Logs returns log p and log(1 − p). From logits, a confidently wrong output keeps its gradient.
func (p Prediction) Logs() (present, absent nn.Tensor) {
	if p.Logit != nil {
		return p.Logit.Scale(-1).Softplus().Scale(-1), p.Logit.Softplus().Scale(-1)
	}
	return p.Probability.ClampMin(probabilityFloor).Log(), p.Probability.Complement().ClampMin(probabilityFloor).Log()
}

// Entropy is the binary cross entropy of each element.
func (p Prediction) Entropy(y nn.Tensor) nn.Tensor {
	if p.Logit != nil {
		return p.Logit.Softplus().Sub(p.Logit.Mul(y))
	}
	present, absent := p.Logs()
	return y.Mul(present).Add(y.Complement().Mul(absent)).Scale(-1)
}

// A Loss compares a prediction with targets from 0 to 1, element by element.
type Loss func(p Prediction, target nn.Tensor) nn.Tensor

// BCE is the mean binary cross entropy against a network's output. For labels, see [Target.BCE].
func BCE(p Prediction, y nn.Tensor) nn.Tensor { return p.Entropy(y).MeanAll() }

// afl is the asymmetric focal loss. Its powers are taken from the logarithms, as a probability may round to 0 or 1:
//
//	−[(1 − p)^γ·y·log p + p^ζ·(1 − y)·log(1 − p)]
func afl(p Prediction, y nn.Tensor) nn.Tensor {
	const gamma, zeta = 0.0625, 1
	present, absent := p.Logs()
	active := absent.Scale(gamma).Exp().Mul(y).Mul(present)
	inactive := present.Scale(zeta).Exp().Mul(y.Complement()).Mul(absent)
	return active.Add(inactive).Scale(-1)
}

// cre is confidence regularized entropy, which leaves an output alone once it is close to its target:
//
//	BCE·[|p − y| > γ]
func cre(p Prediction, y nn.Tensor) nn.Tensor {
	const gamma = 0.01
	return p.Entropy(y).Mul(outside(p.Probability.Sub(y), -gamma, gamma))
}

// above, below and outside give 1 where the comparison holds, and 0 elsewhere.
func above(x nn.Tensor, limit float32) nn.Tensor       { return x.Greater(x.Graph().Scalar(limit)) }
func below(x nn.Tensor, limit float32) nn.Tensor       { return x.Graph().Scalar(limit).Greater(x) }
func outside(x nn.Tensor, low, high float32) nn.Tensor { return below(x, low).Add(above(x, high)) }

// both is a term on the frame outputs plus the same term on the clip outputs.
func both(term func(of func(model.Output) Prediction) nn.Tensor) nn.Tensor {
	return term(Frames).Add(term(Clips))
}

// Distance is the mean squared error of the frames plus that of the clips.
func Distance(a, b model.Output) nn.Tensor {
	return MSE(a.Frames, b.Frames).Add(MSE(a.Clips, b.Clips))
}

// MSE is the mean squared error.
func MSE(a, b nn.Tensor) nn.Tensor {
	difference := a.Sub(b)
	return difference.Mul(difference).MeanAll()
}

// sum skips nil terms, which stand for parts that the batch lacks.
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
