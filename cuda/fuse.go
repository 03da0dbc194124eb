//go:build cuda

package cuda

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
)

// fuse moves passes over a feature map into the kernels of the waves next to them. For each operation that takes one
// on, it returns that pass.
func fuse(plan *graph.Plan) map[graph.Op]graph.Op {
	fused := map[graph.Op]graph.Op{}
	isTaken := func(target graph.Op) bool { return fused[target] != nil }
	for i := 1; i+1 < len(plan.Waves); i++ {
		for _, op := range plan.Waves[i] {
			targets := fusionTargets(op, plan.Waves[i-1], plan.Waves[i+1])
			if targets == nil || slices.ContainsFunc(targets, isTaken) || !plan.Fuse(op, targets...) {
				continue
			}
			for _, target := range targets {
				fused[target] = op
			}
		}
	}
	return fused
}

func fusionTargets(op graph.Op, before, after []graph.Op) []graph.Op {
	switch op := op.(type) {
	case *graph.Materialize:
		return residualTarget(op, after)
	case *graph.OperandGrad:
		if op.Out == nil {
			return normSumsTarget(op, before)
		}
		return gateTargets(op, before, after)
	default:
		return nil
	}
}

// residualTarget is a convolution that can add a residual sum as it stages it. It has to read all of the sum, since it
// also stores it for any other reader.
func residualTarget(sum *graph.Materialize, after []graph.Op) []graph.Op {
	if sum.B.Scale == nil || sum.A.Activation != sum.B.Activation || rectifies(sum.A) || sum.A.Gate != nil || sum.B.Gate != nil {
		return nil
	}
	return find(after, func(conv *graph.Conv) bool {
		readsAll := conv.Stride.Time <= conv.Kernel.Time/2+1 && conv.Stride.Frequency <= conv.Kernel.Frequency/2+1
		return same(conv.In.Raw, sum.Out) && readsAll && !conv.Depthwise && conv.Groups <= 1
	})
}

// normSumsTarget is the convolution that computes a gradient, if it has no normalisation of its own to take sums for.
func normSumsTarget(op *graph.OperandGrad, before []graph.Op) []graph.Op {
	return find(before, func(conv *graph.ConvGrad) bool {
		return same(conv.DIn, op.D) && conv.BackwardEpilogue == graph.BackwardEpilogue{} && !conv.Depthwise
	})
}

// gateTargets share a gradient's way back through a squeeze-excite gate. The gate's own backward pass takes the
// normalisation's sums, and the depthwise convolution applies the gate and SiLU's slope as it stages the gradient.
func gateTargets(op *graph.OperandGrad, before, after []graph.Op) []graph.Op {
	gate := find(before, func(gate *graph.ExciteGrad) bool { return gate.Offset == op.Offset })
	conv := find(after, func(conv *graph.ConvGrad) bool { return conv.Depthwise && same(conv.Out.D, op.Out) })
	if gate == nil || conv == nil || op.BackwardEpilogue.Activation != graph.SiLU || op.BackwardEpilogue.Norm == nil {
		return nil
	}
	return append(gate, conv...)
}

// find returns the first operation of a type that matches, as a list of one, or nil.
func find[Op graph.Op](wave []graph.Op, matches func(Op) bool) []graph.Op {
	for _, op := range wave {
		if typed, ok := op.(Op); ok && matches(typed) {
			return []graph.Op{op}
		}
	}
	return nil
}

func same(a, b *graph.Tensor) bool {
	return a != nil && a.Overlaps(b) && slices.Equal(a.Shape, b.Shape)
}
