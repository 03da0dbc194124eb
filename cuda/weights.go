//go:build cuda

package cuda

import (
	"cmp"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

var (
	packKernel     = &kernel{family: "weights", name: "packWeights", threads: threads}
	foldNormKernel = &kernel{family: "weights", name: "foldNorm", threads: threads}
	sumKernel      = &kernel{family: "weights", name: "sumPartials", threads: threads}
	outerKernel    = &kernel{family: "weights", name: "outerProducts", threads: threads}
	adamWKernel    = &kernel{family: "weights", name: "adamW", threads: threads}
)

// padding stands in an index table where there is no weight.
const padding = -1

// elementBlocks is the grid of a kernel that visits elements one by one.
func elementBlocks(count, perThread int) int32 { return int32(ceilDiv(count, threads*perThread)) }

type packJob struct {
	weights, indices, packed pointer
	count, blocks            int32
}

// packing identifies a weight in one layout.
type packing struct {
	weight  pointer
	indices string
}

// pack returns the weight's elements at the indices, as bfloat16. Passes that use the same weight share it. It is packed
// as each run starts or, if no operation changes it, only after the host has written.
func (l *lowering) pack(weight *graph.Tensor, indices []int32) pointer {
	key := packing{l.address(weight), string(graph.Cast[byte](indices))}
	if _, done := l.packed[key]; !done {
		pairs := len(indices) / 2
		j := packJob{key.weight, l.integers(indices), l.floats(pairs), int32(pairs), elementBlocks(pairs, 4)}
		if l.plan.Changes(weight) {
			l.packs = append(l.packs, newJob(packKernel, j, j.blocks, 0))
		} else {
			l.afterWrite = append(l.afterWrite, newJob(packKernel, j, j.blocks, 0))
		}
		l.packed[key] = j.packed
	}
	return l.packed[key]
}

type foldNormJob struct {
	weight, bias, convBias, mean, variance, scale, shift pointer
	epsilon                                              float32
	count, blocks                                        int32
}

func (l *lowering) foldNorm(op *graph.FoldNorm) []job {
	j := foldNormJob{
		l.address(op.Weight), l.address(op.Bias), l.address(op.ConvBias), l.address(op.RunningMean), l.address(op.RunningVariance),
		l.address(op.Scale), l.address(op.Shift), op.Epsilon, int32(op.Scale.Size()), elementBlocks(op.Scale.Size(), 1),
	}
	return []job{newJob(foldNormKernel, j, j.blocks, 0)}
}

type sumJob struct {
	partials, indices, granules, gradient pointer
	rows, count, blocks                   int32
}

// deferredSum waits until something needs a gradient, so that all layers' partials are added in a launch or two.
type deferredSum struct {
	gradient *graph.Tensor
	job      job
}

// partials allocates rows whose sum is a weight's gradient. If there are indices, they say which element of it each
// column belongs to. The gradient may be absent.
func (l *lowering) partials(gradient *graph.Tensor, rows, width int, indices []int32) pointer {
	j := sumJob{l.floats(rows * width), 0, 0, l.address(gradient), int32(rows), int32(width), elementBlocks(width, 1)}
	if indices != nil {
		ordered, granules := inOrderOfTarget(indices)
		j.indices, j.granules = l.integers(ordered), l.integers(granules)
	}
	if gradient != nil {
		l.sums = append(l.sums, deferredSum{gradient, newJob(sumKernel, j, j.blocks, 0)})
	}
	return j.partials
}

// inOrderOfTarget sorts the whole granules of an index table, each a sector of memory, so that neighbouring
// threads write to neighbouring weights.
func inOrderOfTarget(indices []int32) (ordered, granules []int32) {
	const granule = 8
	pieces := slices.Collect(slices.Chunk(indices, granule))
	for i := range pieces {
		granules = append(granules, int32(i))
	}
	slices.SortStableFunc(granules[:len(indices)/granule], func(a, b int32) int { return cmp.Compare(pieces[a][0], pieces[b][0]) })
	for _, i := range granules {
		ordered = append(ordered, pieces[i]...)
	}
	return ordered, granules
}

type outerProductJob struct {
	dOut, in, gradient                   pointer
	rows, outputs, inputs, count, blocks int32
}

// linearGradient allocates rows of a linear layer's input and of the gradient by its output, from which the gradients
// by its weight and its bias are summed.
func (l *lowering) linearGradient(weight, bias *graph.Tensor, rows int) (in, dOut pointer) {
	outputs, count := bias.Size(), weight.Size()
	in, dOut = l.floats(rows*count/outputs), l.partials(bias, rows, outputs, nil)
	j := outerProductJob{dOut, in, l.address(weight), int32(rows), int32(outputs), int32(count / outputs), int32(count), elementBlocks(count, 1)}
	l.sums = append(l.sums, deferredSum{weight, newJob(outerKernel, j, j.blocks, 0)})
	return in, dOut
}

func (l *lowering) needsDeferredSum(op graph.Op) bool {
	reads, _ := graph.Accesses(op)
	return slices.ContainsFunc(l.sums, func(s deferredSum) bool { return slices.ContainsFunc(reads, s.gradient.Overlaps) })
}

func (l *lowering) takeDeferredSums() (jobs []job) {
	for _, s := range l.sums {
		jobs = append(jobs, s.job)
	}
	l.sums = nil
	return jobs
}

type adamWJob struct {
	rates, gradients, weights, mean, variance, average pointer
	meanShare, varianceShare, epsilon, weightDecay     float32
	count, blocks                                      int32
}

func (l *lowering) adamW(op *graph.AdamW) []job {
	j := adamWJob{
		l.address(op.Rates), l.address(op.Gradients),
		l.address(op.Weights), l.address(op.Mean), l.address(op.Variance), l.address(op.Average),
		float32(1 - op.Beta1), float32(1 - op.Beta2), float32(op.Epsilon), float32(op.WeightDecay),
		int32(op.Weights.Size()), elementBlocks(op.Weights.Size(), 2),
	}
	return []job{newJob(adamWKernel, j, j.blocks, 0)}
}
