//go:build cuda

package cuda

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
)

// absorb finds the passes over a feature map that a neighbouring kernel can take along, and returns them by their hosts.
func absorb(plan *graph.Plan) map[graph.Op]graph.Op {
	guests := map[graph.Op]graph.Op{}
	for i := 1; i+1 < len(plan.Waves); i++ {
		before, after := plan.Waves[i-1], plan.Waves[i+1]
		for _, op := range plan.Waves[i] {
			hosts := hostsOf(op, before, after)
			if hosts == nil || slices.ContainsFunc(hosts, func(host graph.Op) bool { return guests[host] != nil }) || !plan.Fuse(op, hosts...) {
				continue
			}
			for _, host := range hosts {
				guests[host] = op
			}
		}
	}
	return guests
}

func hostsOf(op graph.Op, before, after []graph.Op) []graph.Op {
	switch op := op.(type) {
	case *graph.Materialize:
		return residualHost(op, after)
	case *graph.OperandGrad:
		if op.Out == nil {
			return normSumsHost(op, before)
		}
		return gateHosts(op, before, after)
	default:
		return nil
	}
}

// residualHost is a convolution that can add a residual sum as it stages it, and store it too. So it reads all of it.
func residualHost(sum *graph.Materialize, after []graph.Op) []graph.Op {
	if sum.B.Scale == nil || sum.A.Activation != graph.NoActivation || sum.B.Activation != graph.NoActivation || sum.A.Gate != nil || sum.B.Gate != nil {
		return nil
	}
	return find(after, func(conv *graph.Conv) bool {
		readsAll := conv.Stride.Time <= conv.Kernel.Time/2+1 && conv.Stride.Frequency <= conv.Kernel.Frequency/2+1
		return same(conv.In.Raw, sum.Out) && readsAll && !conv.Depthwise && conv.Groups <= 1
	})
}

// normSumsHost is the convolution that computes a gradient, if it has no normalisation of its own to take sums for.
func normSumsHost(op *graph.OperandGrad, before []graph.Op) []graph.Op {
	return find(before, func(conv *graph.ConvGrad) bool {
		return same(conv.DIn, op.D) && conv.BackwardEpilogue == graph.BackwardEpilogue{} && !conv.Depthwise
	})
}

// gateHosts are the two sides of a gradient's way back through a squeeze-excite gate. The gate's own backward pass takes
// the normalisation's sums, and the depthwise convolution unwinds the gradient as it stages it.
func gateHosts(op *graph.OperandGrad, before, after []graph.Op) []graph.Op {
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
