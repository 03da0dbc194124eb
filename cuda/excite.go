//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	exciteKernel              = &kernel{family: "excite", name: "excite", threads: threads, resident: 3, largeShared: true}
	exciteRectifiedKernel     = &kernel{family: "excite", name: "exciteRectified", threads: threads, resident: 3, largeShared: true}
	exciteGradRectifiedKernel = &kernel{family: "excite", name: "exciteGradRectified", threads: threads, resident: 2, largeShared: true}
	exciteGradKernel          = &kernel{family: "excite", name: "exciteGrad", threads: threads, resident: 2, largeShared: true}
)

type exciteJob struct {
	in                                     source
	reduce, reduceBias, expand, expandBias pointer
	mean, hidden, gate                     pointer
	partials, arrivals                     pointer
	strips                                 strips
	squeezed, hiddenIsReLU, blocks         int32
}

func (l *lowering) exciteJob(k *kernel, op *graph.Excite, sums int) (j exciteJob, sharedBytes int) {
	shape, w, squeezed := op.In.Raw.Shape, op.Weights, op.Hidden.Shape[1]
	strips, blocks := l.strips(k, shape)
	if sharedBytes = max(sumsShared, 4*(sums*shape[3]+squeezed)); sharedBytes > l.device.SharedPerBlock {
		l.refuse("a squeeze-excite gate on %d channels in this GPU's shared memory: narrow that stage", shape[3])
	}
	if op.Activation != graph.SiLU && op.Activation != graph.ReLU {
		l.refuse("the activation %d in a squeeze-excite gate", op.Activation)
	}
	return exciteJob{
		l.operand(op.In, shape),
		l.address(w.Reduce), l.address(w.ReduceBias), l.address(w.Expand), l.address(w.ExpandBias),
		l.address(op.Mean), l.address(op.Hidden), l.address(op.Gate),
		l.floats(op.Mean.Size() * int(strips.parts) * sums), l.integers(make([]int32, shape[0])),
		strips, int32(squeezed), flag(op.Activation == graph.ReLU), blocks,
	}, sharedBytes
}

func (l *lowering) excite(op *graph.Excite) []job {
	k := exciteKernel
	if rectifies(op.In) {
		k = exciteRectifiedKernel
	}
	j, shared := l.exciteJob(k, op, 1)
	return []job{newJob(k, j, j.blocks, shared)}
}

type exciteGradJob struct {
	forward                                   exciteJob
	d                                         pointer
	mean, dReduceBias, activated, dExpandBias pointer
	offset                                    pointer
	norm                                      normGrad
	blocks                                    int32
}

func (l *lowering) exciteGrad(op *graph.ExciteGrad) []job {
	const gateSums = 5
	k := exciteGradKernel
	if rectifies(op.Forward.In) {
		k = exciteGradRectifiedKernel
	}
	forward, shared := l.exciteJob(k, op.Forward, gateSums)
	clips := op.D.Shape[0]
	j := exciteGradJob{forward: forward, d: l.address(op.D), offset: l.address(op.Offset), blocks: forward.blocks}
	j.mean, j.dReduceBias = l.linearGradient(op.DWeights.Reduce, op.DWeights.ReduceBias, clips)
	j.activated, j.dExpandBias = l.linearGradient(op.DWeights.Expand, op.DWeights.ExpandBias, clips)
	if pass, ok := l.fused[op].(*graph.OperandGrad); ok {
		j.norm = l.epilogue(pass.BackwardEpilogue, pass.In, op.D.Shape, clips, clips).norm
	}
	return []job{newJob(k, j, j.blocks, shared)}
}
