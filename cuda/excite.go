//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	exciteKernel     = &kernel{family: "excite", name: "excite", threads: threads, resident: 3, largeShared: true}
	exciteGradKernel = &kernel{family: "excite", name: "exciteGrad", threads: threads, resident: 2, largeShared: true}
)

type exciteJob struct {
	in                                     source
	reduce, reduceBias, expand, expandBias pointer
	mean, hidden, gate                     pointer
	partials, arrivals                     pointer
	strips                                 strips
	squeezed, blocks                       int32
}

func (l *lowering) exciteJob(k *kernel, op *graph.Excite, sums int) (j exciteJob, sharedBytes int) {
	shape, w, squeezed := op.In.Raw.Shape, op.Weights, op.Hidden.Shape[1]
	strips, blocks := l.strips(k, shape)
	if sharedBytes = max(sumsShared, 4*((sums+1)*shape[3]+2*squeezed)); sharedBytes > l.device.SharedPerBlock {
		l.refuse("a squeeze-excite gate on %d channels in this GPU's shared memory: narrow that stage", shape[3])
	}
	return exciteJob{
		l.operand(op.In, shape),
		l.address(w.Reduce), l.address(w.ReduceBias), l.address(w.Expand), l.address(w.ExpandBias),
		l.address(op.Mean), l.address(op.Hidden), l.address(op.Gate),
		l.floats(op.Mean.Size() * int(strips.parts) * sums), l.integers(make([]int32, shape[0])),
		strips, int32(squeezed), blocks,
	}, sharedBytes
}

func (l *lowering) excite(op *graph.Excite) []job {
	j, shared := l.exciteJob(exciteKernel, op, 1)
	return []job{newJob(exciteKernel, j, j.blocks, shared)}
}

type exciteGradJob struct {
	forward                                    exciteJob
	d                                          pointer
	dReduce, dReduceBias, dExpand, dExpandBias pointer
	offset                                     pointer
	norm                                       normGrad
	blocks                                     int32
}

func (l *lowering) exciteGrad(op *graph.ExciteGrad) []job {
	const gateSums = 5
	forward, shared := l.exciteJob(exciteGradKernel, op.Forward, gateSums)
	clips := op.D.Shape[0]
	perClip := func(gradient *graph.Tensor) pointer { return l.partials(gradient, clips, gradient.Size(), nil) }
	w := op.DWeights
	j := exciteGradJob{
		forward, l.address(op.D), perClip(w.Reduce), perClip(w.ReduceBias), perClip(w.Expand), perClip(w.ExpandBias),
		l.address(op.Offset), normGrad{}, forward.blocks,
	}
	if guest, ok := l.guests[op].(*graph.OperandGrad); ok {
		j.norm = l.unwind(guest.BackwardEpilogue, guest.In, op.D.Shape, clips, clips).norm
	}
	return []job{newJob(exciteGradKernel, j, j.blocks, shared)}
}
