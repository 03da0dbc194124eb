//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	convKernel     = &kernel{family: "conv", name: "conv", threads: threads, resident: 2, largeShared: true}
	convGradKernel = &kernel{family: "conv", name: "convGrad", threads: threads, resident: 2, largeShared: true}
)

const unsupportedConv = "a convolution with kernel %v and stride %v from shape %v"

type convJob struct {
	product product
	norm    norm
	settled pointer
	blocks  int32
}

func (l *lowering) conv(op *graph.Conv) []job {
	c := newConvolution(op.Filter, op.In.Raw, op.Out, op.In.Gate != nil)
	s, settled := l.forward(c, op.In, op.Out, true), pointer(0)
	if sum, ok := l.guests[op].(*graph.Materialize); ok {
		s.source, settled = l.residualSum(sum, c.in), l.address(sum.Out)
	}
	plan, found := cheapest(l, convKernel, productPlans(s))
	if !found {
		return l.refuse(unsupportedConv, op.Kernel, op.Stride, op.In.Raw.Shape)
	}
	workers := plan.workers(l.capacity(convKernel, plan.sharedBytes))
	blocks := workers * plan.parts
	j := convJob{l.product(plan, op.Weight, workers), l.norm(op, workers*s.target.phases(), blocks), settled, int32(blocks)}
	return []job{newJob(convKernel, j, j.blocks, max(plan.sharedBytes, sumsShared))}
}

type convGradJob struct {
	product product
	unwind  unwind
	add     pointer

	weights             weightGradient
	inputBlocks, blocks int32
}

// convGrad divides the GPU between the two gradients by their work, so that they keep pace.
func (l *lowering) convGrad(op *graph.ConvGrad) []job {
	c := newConvolution(op.Filter, op.In.Raw, op.Out.D, op.In.Gate != nil)
	forward, transposed := l.forward(c, op.In, op.Out.D, false), l.transposed(c, op.Out, op.DIn)

	var byInput productPlan
	var byWeights weightGradientPlan
	inputFits, weightsFit := true, true
	if op.DIn != nil {
		byInput, inputFits = cheapest(l, convGradKernel, productPlans(transposed))
		inputFits = inputFits && (c.in[3]%graph.Octet == 0 || c.Stride == single)
	}
	if op.DWeight != nil {
		byWeights, weightsFit = cheapest(l, convGradKernel, weightGradientPlans(forward, transposed.source))
	}
	if !inputFits || !weightsFit {
		return l.refuse("the gradient of "+unsupportedConv, op.Kernel, op.Stride, op.In.Raw.Shape)
	}

	shared := max(byInput.sharedBytes, byWeights.sharedBytes, sumsShared)
	capacity := l.capacity(convGradKernel, shared)
	var j convGradJob
	if op.DIn != nil {
		workers := byInput.workers(capacity * byInput.cycles() / (byInput.cycles() + byWeights.cycles()))
		blocks := workers * byInput.parts
		j.product, j.add, j.inputBlocks = l.product(byInput, op.Weight, workers), l.address(op.Add), int32(blocks)
		unwind, in := op.BackwardEpilogue, op.In
		if guest, ok := l.guests[op].(*graph.OperandGrad); ok {
			unwind, in = guest.BackwardEpilogue, guest.In
		}
		j.unwind = l.unwind(unwind, in, c.in, workers*transposed.target.phases(), blocks)
	}
	j.blocks = j.inputBlocks
	if op.DWeight != nil {
		workers := byWeights.workers(capacity - int(j.inputBlocks))
		j.weights = l.weightGradient(byWeights, op.DWeight, workers)
		j.blocks += int32(workers * byWeights.parts)
	}
	if j.blocks == 0 {
		return nil
	}
	return []job{newJob(convGradKernel, j, j.blocks, shared)}
}
