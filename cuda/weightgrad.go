//go:build cuda

package cuda

import (
	"iter"

	"github.com/resct/resct-gpu/graph"
)

// weightGradient mirrors WeightGradient in kernels/weightgrad.cuh.
type weightGradient struct {
	in, dOut                                                 patch
	partials                                                 pointer
	tiling                                                   tiling
	terms                                                    terms
	diagonal                                                 diagonal
	columns, stepsPerWarp, teamSize, chunks, slices, workers int32
}

const (
	maxStepsPerWarp = 4
	teamsShared     = 4 * slotBytes * threads // in which teams add their sums
)

// team is how many warps share a block's weights, and how many steps of the depth each takes.
func (c shape) team() (size, stepsPerWarp int) {
	groups := ceilDiv(c.depth, maxStepsPerWarp)
	return groups * c.columns, ceilDiv(c.depth, groups)
}

type weightGradientPlan struct {
	shape shape
	footprint
	dOut patchPlan
}

func weightGradientPlans(s stencil, dOut source) iter.Seq[weightGradientPlan] {
	const tileCost, rowsCost, multiplyCost = 10, 14, 5
	outputs := stencil{source: dOut, kernel: single, stride: single}
	tile := func(c chunking, columns int) iter.Seq[tiling] {
		steps := []int{2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64}
		if size, _ := (shape{chunking: c, columns: columns}).team(); size > warps {
			steps = nil
		}
		return s.tilings(stepLength, steps, func(bits int) int { return max(1, stepLength>>bits) })
	}
	return func(yield func(weightGradientPlan) bool) {
		for c := range s.shapes(tile) {
			staged := outputs.patch(c.tiling, min(c.columns*warpWidth/graph.Octet, outputs.octets()), true)
			size, steps := c.team()
			teams := warps / size
			arithmetic := tileCost + ceilDiv(c.tiling.rows()/stepLength, teams)*(rowsCost+steps*multiplyCost)
			cost := stepCost + c.patch.cost() + staged.cost() + costWithIdleWarps(teams*size, arithmetic)
			stages := c.patch.bytes() + staged.bytes()
			// Nothing hides the writing of a block's partial, nor the reading of it later.
			f := footprint{max(stages, teamsShared), c.chunks * c.slices, int(c.tiling.tiles), cost, stages/2 + 2*4*c.weightsPerChunk()}
			if !yield(weightGradientPlan{c, f, staged}) {
				return
			}
		}
	}
}

func (l *lowering) weightGradient(plan weightGradientPlan, gradient *graph.Tensor, workers int) weightGradient {
	c := plan.shape
	indices := c.weightIndices(resultElement)
	teamSize, stepsPerWarp := c.team()
	return weightGradient{
		l.patch(c.patch), l.patch(plan.dOut), l.partials(gradient, workers, len(indices), indices), c.tiling, c.terms(c.patch), c.diagonal,
		int32(c.columns), int32(stepsPerWarp), int32(teamSize), int32(c.chunks), int32(c.slices), int32(workers),
	}
}
