//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	elementwiseKernel = &kernel{family: "generic", name: "elementwise", threads: threads}
	reduceKernel      = &kernel{family: "generic", name: "reduce", threads: threads}
	octetSumKernel    = &kernel{family: "generic", name: "octetSum", threads: threads}
	stackKernel       = &kernel{family: "generic", name: "stack", threads: threads}
	concatKernel      = &kernel{family: "generic", name: "concat", threads: threads}
	gatherKernel      = &kernel{family: "generic", name: "gather", threads: threads}
	rollKernel        = &kernel{family: "generic", name: "roll", threads: threads}
	noiseKernel       = &kernel{family: "generic", name: "noise", threads: threads}
	dropoutKernel     = &kernel{family: "generic", name: "dropout", threads: threads}
)

type array struct {
	data   pointer
	isHalf int32
}

func (l *lowering) array(t *graph.Tensor) array {
	return array{l.address(t), flag(t != nil && t.Type == graph.Half)}
}

type axes [graph.MaxRank]int32

func newAxes(values [graph.MaxRank]int) (a axes) {
	for i, value := range values {
		a[i] = int32(value)
	}
	return a
}

type elementwiseJob struct {
	a, b, out               array
	shape                   [graph.MaxRank]divisor
	stridesOfA, stridesOfB  axes
	function, count, blocks int32
}

func (l *lowering) elementwise(op *graph.Elementwise) []job {
	j := elementwiseJob{
		a: l.array(op.A), b: l.array(op.B), out: l.array(op.Out),
		stridesOfA: newAxes(op.A.Shape.Strides()),
		function:   int32(op.Func), count: int32(op.Out.Size()), blocks: elementBlocks(op.Out.Size(), 2),
	}
	for axis, length := range op.Out.Shape.Padded() {
		j.shape[axis] = newDivisor(length)
	}
	if op.B != nil {
		j.stridesOfB = newAxes(op.B.Shape.Strides())
	}
	return []job{newJob(elementwiseKernel, j, j.blocks, 0)}
}

type reduceJob struct {
	in, out                                        array
	factor                                         float32
	isMax, outputs, length, inner, sharers, blocks int32
}

func (l *lowering) reduce(op *graph.Reduce) []job {
	if op.In.Type == graph.Half && !op.Max && (op.Inner%graph.Octet == 0 || op.Inner == 1 && op.Length%graph.Octet == 0) {
		return l.octetSum(op)
	}
	const termsPerThread, sideBySide = 8, 16 // outputs that are read together when the axis is not the last
	most := threads
	if op.Inner > 1 {
		most /= sideBySide
	}
	sharers, outputs := min(most, 1<<log2Ceil(ceilDiv(op.Length, termsPerThread))), op.Out.Size()
	j := reduceJob{
		l.array(op.In), l.array(op.Out), op.Factor, flag(op.Max),
		int32(outputs), int32(op.Length), int32(op.Inner), int32(sharers), int32(ceilDiv(outputs, threads/sharers)),
	}
	return []job{newJob(reduceKernel, j, j.blocks, 0)}
}

type octetSumJob struct {
	in, weights                             pointer
	out                                     array
	factor                                  float32
	outputs, length, inner, columns, blocks int32
}

func (l *lowering) octetSum(op *graph.Reduce) []job {
	outputs, length, inner, columns, perBlock := op.Outer, op.Length/graph.Octet, 1, 0, warps
	if op.Inner > 1 {
		outputs, length, inner = op.Out.Size()/graph.Octet, op.Length, op.Inner/graph.Octet
		// Narrow blocks are more, and share a long axis among more threads.
		columns = threads / graph.Octet
		for columns > octetsPerLine && outputs/columns < 2*l.device.Multiprocessors && threads/columns < length {
			columns /= 2
		}
		perBlock = columns
	}
	j := octetSumJob{
		l.address(op.In), l.address(op.Weights), l.array(op.Out), op.Factor,
		int32(outputs), int32(length), int32(inner), int32(columns), int32(ceilDiv(outputs, perBlock)),
	}
	return []job{newJob(octetSumKernel, j, j.blocks, sumsShared)}
}

type stackJob struct {
	in, out               pointer
	stacked, bands, times divisor
	frames, count, blocks int32
}

func (l *lowering) stack(op *graph.FramesToChannels) []job {
	out, count := op.Out.Shape, op.Out.Size()
	j := stackJob{
		l.address(op.In), l.address(op.Out), newDivisor(out[3]), newDivisor(out[2]), newDivisor(out[1]),
		int32(op.In.Shape[1]), int32(count), elementBlocks(count, 4),
	}
	return []job{newJob(stackKernel, j, j.blocks, 0)}
}

type concatJob struct {
	in                      array
	out                     pointer
	width                   divisor
	outWidth, count, blocks int32
}

func (l *lowering) concat(op *graph.Concat) (jobs []job) {
	out := l.address(op.Out)
	for _, in := range op.In {
		j := concatJob{l.array(in), out, newDivisor(in.Shape.Last()), int32(op.Out.Shape.Last()), int32(in.Size()), elementBlocks(in.Size(), 4)}
		jobs, out = append(jobs, newJob(concatKernel, j, j.blocks, 0)), out+pointer(4*in.Shape.Last())
	}
	return jobs
}

type gatherJob struct {
	in, out                array
	rows                   pointer
	rowSize, count, blocks int32
}

func (l *lowering) gather(op *graph.Gather) []job {
	count := op.Out.Size()
	j := gatherJob{l.array(op.In), l.array(op.Out), l.address(op.Rows), int32(op.In.Shape[1:].Size()), int32(count), elementBlocks(count, 1)}
	return []job{newJob(gatherKernel, j, j.blocks, 0)}
}

type rollJob struct {
	in, shifts, out                        pointer
	direction, lines, width, count, blocks int32
}

func (l *lowering) roll(op *graph.Roll) []job {
	count := op.Out.Size()
	j := rollJob{
		l.address(op.In), l.address(op.Shifts), l.address(op.Out),
		1 - 2*flag(op.Back), int32(op.In.Shape[1]), int32(op.In.Shape[2]), int32(count), elementBlocks(count, 1),
	}
	return []job{newJob(rollKernel, j, j.blocks, 0)}
}

type noiseJob struct {
	key, values, out pointer
	stream, choices  uint32
	count, blocks    int32
}

func (l *lowering) noise(op *graph.Noise) []job {
	count := op.Out.Size()
	j := noiseJob{l.address(op.Key), l.address(op.Values), l.address(op.Out), op.Stream, uint32(op.Values.Size()), int32(count), elementBlocks(count, 4)}
	return []job{newJob(noiseKernel, j, j.blocks, 0)}
}

type mask struct {
	key               pointer
	stream, threshold uint32
	factor            float32
}

func (l *lowering) mask(m graph.Mask) mask {
	if m.Key == nil {
		return mask{factor: 1}
	}
	return mask{l.address(m.Key), m.Stream, m.Threshold, m.Factor}
}

type dropoutJob struct {
	in, out       array
	mask          mask
	count, blocks int32
}

func (l *lowering) dropout(op *graph.Dropout) []job {
	count := op.Out.Size()
	j := dropoutJob{l.array(op.In), l.array(op.Out), l.mask(op.Mask), int32(count), elementBlocks(count, 4)}
	return []job{newJob(dropoutKernel, j, j.blocks, 0)}
}
