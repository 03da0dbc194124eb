//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	materializeKernel          = &kernel{family: "operand", name: "materialize", threads: threads, resident: 2}
	materializeRectifiedKernel = &kernel{family: "operand", name: "materializeRectified", threads: threads, resident: 2}
	operandGradKernel          = &kernel{family: "operand", name: "operandGrad", threads: threads, resident: 2}
	modulateKernel             = &kernel{family: "operand", name: "modulate", threads: threads, resident: 3}
)

// octetsPerLine fill a cache line.
const octetsPerLine = 8

// strips mirrors Strips in kernels/strip.cuh.
type strips struct {
	positions, channels   int32
	octets, slices, parts int32
}

// strips cuts a feature map so that one round of blocks fills the GPU. It returns their number too.
func (l *lowering) strips(k *kernel, shape graph.Shape) (strips, int32) {
	clips, positions, all := shape[0], shape[1]*shape[2], shape[3]/graph.Octet
	capacity := l.capacity(k, sumsShared)
	// Narrow strips leave fewer partials. So take the first even cut that is a cache line wide and fits in one round.
	octets := 1
	for n := 2; n <= threads/graph.Octet; n++ {
		if octets >= octetsPerLine && clips*all/octets <= capacity {
			break
		}
		if all%n == 0 {
			octets = n
		}
	}
	slices := all / octets
	parts := max(1, min(capacity/(clips*slices), positions/(threads/octets)))
	return strips{int32(positions), int32(shape[3]), int32(octets), int32(slices), int32(parts)}, int32(clips * slices * parts)
}

// asOneClip merges the clips of a feature map unless something differs between them.
func asOneClip(shape graph.Shape, operands ...graph.Operand) graph.Shape {
	for _, o := range operands {
		if o.Gate != nil {
			return shape
		}
	}
	return graph.Shape{1, shape[0] * shape[1], shape[2], shape[3]}
}

type materializeJob struct {
	a, b   source
	out    pointer
	strips strips
	blocks int32
}

func (l *lowering) materialize(op *graph.Materialize) []job {
	shape := asOneClip(op.Out.Shape, op.A, op.B)
	j := materializeJob{a: l.operand(op.A, shape), b: l.operand(op.B, shape), out: l.address(op.Out)}
	k := materializeKernel
	if rectifies(op.A) || rectifies(op.B) {
		k = materializeRectifiedKernel
	}
	j.strips, j.blocks = l.strips(k, shape)
	return []job{newJob(k, j, j.blocks, 0)}
}

type operandGradJob struct {
	epilogue       epilogue
	d, offset, out pointer
	strips         strips
	blocks         int32
}

func (l *lowering) operandGrad(op *graph.OperandGrad) []job {
	shape := asOneClip(op.D.Shape, op.In)
	j := operandGradJob{d: l.address(op.D), offset: l.address(op.Offset), out: l.address(op.Out)}
	j.strips, j.blocks = l.strips(operandGradKernel, shape)
	j.epilogue = l.epilogue(op.BackwardEpilogue, op.In, shape, int(j.blocks/j.strips.slices), int(j.blocks))
	return []job{newJob(operandGradKernel, j, j.blocks, sumsShared)}
}

type modulateJob struct {
	in, gainByTime, gainByFeature, offsetByTime, offsetByFeature, out pointer
	strips                                                            strips
	features                                                          divisor
	blocks                                                            int32
}

func (l *lowering) modulate(op *graph.Modulate) []job {
	shape, features := op.In.Shape, op.In.Shape[2:].Size()
	strips, blocks := l.strips(modulateKernel, graph.Shape{shape[0], shape[1], 1, features})
	j := modulateJob{
		l.address(op.In), l.address(op.Gain.ByTime), l.address(op.Gain.ByFeature),
		l.address(op.Offset.ByTime), l.address(op.Offset.ByFeature), l.address(op.Out), strips, newDivisor(features), blocks,
	}
	return []job{newJob(modulateKernel, j, j.blocks, 0)}
}
