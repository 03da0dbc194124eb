//go:build cuda

package cuda

import (
	"iter"
	"math"

	"github.com/resct/resct-gpu/graph"
)

// The matrix products of kernels/product.cuh and kernels/weightgrad.cuh: the shapes that they can take, and the layouts of
// their weights.

const (
	maxDepth   = 36 // a 3×3 kernel on eight octets; more would leave room for fewer jobs in a launch's arguments
	warpWidth  = 32 // channels, and rows of a panel
	stepLength = 16 // of the inner dimension
	maxOctets  = 16
)

type terms struct {
	offsetPairs [maxDepth]uint32
	depth       int32
}

type diagonal struct{ slices, channels int32 }

// diagonal gives each slice of so many columns the fewest groups that fill whole slices and whole octets.
func (s stencil) diagonal(sliceWidth int) diagonal {
	width, channels := s.target.width(), int(s.source.channels)
	runs := s.groups
	for runs > 1 && (s.groups%runs != 0 || width%(runs*sliceWidth) != 0 || channels%(runs*graph.Octet) != 0) {
		runs--
	}
	return diagonal{int32(ceilDiv(width/runs, sliceWidth)), int32(channels / runs)}
}

// chunking cuts the source channels that a slice reads into chunks. Term i of a chunk is octet i % octets under tap
// i / octets.
type chunking struct {
	stencil
	diagonal              diagonal
	octets, chunks, depth int
}

func (s stencil) chunkings(d diagonal) iter.Seq[chunking] {
	all := ceilDiv(int(d.channels), graph.Octet)
	return func(yield func(chunking) bool) {
		for octets := min(all, maxOctets); octets >= 1; octets-- {
			c := chunking{s, d, octets, ceilDiv(all, octets), ceilDiv(s.kernel.Area()*octets, 2)}
			even := ceilDiv(all, c.chunks) == octets // else smaller chunks would be as few
			if even && c.depth <= maxDepth && !yield(c) {
				return
			}
		}
	}
}

// terms pads an odd count by repeating the last, under zero weights.
func (c chunking) terms(p patchPlan) terms {
	t := terms{depth: int32(c.depth)}
	for i := range 2 * c.depth {
		term := min(i, c.kernel.Area()*c.octets-1)
		offset := int32(term%c.octets)*p.planeSize + p.slot(c.tap(term/c.octets))
		t.offsetPairs[i/2] |= uint32(offset) << (i % 2 * 16)
	}
	return t
}

// weightOf returns the weight at one element of a chunk's inner dimension and one column of the target, in that slice.
func (c chunking) weightOf(chunk, k, slice, column int) int32 {
	term, first := k/graph.Octet, slice/int(c.diagonal.slices)*int(c.diagonal.channels)
	return c.weightAt(term/c.octets, first+(chunk*c.octets+term%c.octets)*graph.Octet+k%graph.Octet, column)
}

// shape is what both products choose.
type shape struct {
	chunking
	tiling          tiling
	patch           patchPlan
	columns, slices int // of warps side by side, and of blocks
}

// weightsPerChunk counts the weights of one chunk and slice, padding included.
func (c shape) weightsPerChunk() int { return c.depth * c.columns * stepLength * warpWidth }

// weightIndices lays the weights out by chunk, slice, warp column and step. Within those, at gives each element's place
// in the step and in the warp's width.
func (c shape) weightIndices(at func(element int) (k, column int)) (indices []int32) {
	for part := range c.chunks * c.slices {
		chunk, slice := part/c.slices, part%c.slices
		for warp := range c.columns {
			for step := range c.depth {
				for element := range stepLength * warpWidth {
					k, column := at(element)
					indices = append(indices, c.weightOf(chunk, step*stepLength+k, slice, (slice*c.columns+warp)*warpWidth+column))
				}
			}
		}
	}
	return indices
}

// In an mma fragment, a lane is one of four in one of eight groups. A warp's width is four fragments of eight columns.

// operandElement is the layout [pair of fragments, lane, fragment, 4] of a B operand, whose columns are permuted so that
// each lane's results are one octet of adjacent channels.
func operandElement(element int) (k, column int) {
	pair, lane, second, i := element/256, element/8%32, element/4%2, element%4
	group, member, fragment := lane/4, lane%4, 2*pair+second
	return i/2*8 + 2*member + i%2, group/2*graph.Octet + 2*fragment + group%2
}

// resultElement is the layout [fragment, lane, 4] of a result.
func resultElement(element int) (row, column int) {
	fragment, lane, i := element/128, element/4%32, element%4
	group, member := lane/4, lane%4
	return i/2*8 + group, 8*fragment + 2*member + i%2
}

// shapes lists the choices for a stencil, where tile lists the tilings to try.
func (s stencil) shapes(tile func(c chunking, columns int) iter.Seq[tiling]) iter.Seq[shape] {
	const farthestTerm = math.MaxUint16
	all := ceilDiv(s.target.width(), warpWidth)
	return func(yield func(shape) bool) {
		for columns := 1; columns <= warps; columns++ {
			slices := ceilDiv(all, columns)
			if ceilDiv(all, slices) != columns { // fewer columns would need no more slices
				continue
			}
			for c := range s.chunkings(s.diagonal(warpWidth * columns)) {
				for t := range tile(c, columns) {
					p := s.patch(t, c.octets, true)
					if p.secondPlanes <= farthestTerm && !yield(shape{c, t, p, columns, slices}) {
						return
					}
				}
			}
		}
	}
}

type product struct {
	patch                                         patch
	out                                           target
	weights                                       pointer
	tiling                                        tiling
	terms                                         terms
	diagonal                                      diagonal
	columns, chunks, slices, workers, weightsStay int32
}

type productPlan struct {
	shape shape
	footprint
	weightsStay bool
}

// panelTimes is how many times a panel has in a tile of some width, or 0 if the rows of warps cannot span that width.
func panelTimes(frequencyBits, warpRows int) int {
	const panelBits = 3 // a panel is at most eight frequencies wide
	if 1<<frequencyBits > warpRows<<panelBits {
		return 0
	}
	return warpWidth >> min(frequencyBits, panelBits)
}

// panelTilings lists tilings of whole panels. A warp can keep only one panel's results from one chunk to the next.
func (s stencil) panelTilings(c chunking, columns int) iter.Seq[tiling] {
	warpRows, panelsPerWarp := warps/columns, []int{1, 2, 3, 4, 6, 8, 12}
	if c.chunks > 1 {
		panelsPerWarp = []int{1}
	}
	var panels []int
	for _, each := range panelsPerWarp {
		panels = append(panels, each*warpRows)
	}
	// A sum stages two maps. With a stride, those under eight panels may not fit in shared memory.
	if isSum := s.source.raw != 0; isSum && s.stride.Time > 1 && warpRows == warps {
		panels = append(panels, warps/2)
	}
	return s.tilings(warpWidth, panels, func(bits int) int { return panelTimes(bits, warpRows) })
}

func (c shape) chunkBytes() int { return 2 * c.weightsPerChunk() }

// productCost is that of multiplying a staged tile, where each panel's results cost so much to store.
func (c shape) productCost(storeCost int) int {
	const panelCost, multiplyCost = 45, 21
	panels := c.tiling.rows() / warpWidth
	warpRows := min(warps/c.columns, panels)
	return costWithIdleWarps(warpRows*c.columns, ceilDiv(panels, warpRows)*(c.chunks*(panelCost+c.depth*multiplyCost)+storeCost))
}

func productPlans(s stencil, storeCost int) iter.Seq[productPlan] {
	const streamCost, copyCost = 30, 4
	return func(yield func(productPlan) bool) {
		for c := range s.shapes(s.panelTilings) {
			cost, chunkBytes := c.chunks*(stepCost+c.patch.cost())+c.productCost(storeCost), c.chunkBytes()
			staying := footprint{c.patch.bytes() + c.chunks*chunkBytes, c.slices, int(c.tiling.tiles), cost, int(c.patch.stageSize) + chunkBytes}
			streaming := staying
			streaming.sharedBytes = c.patch.bytes() + 2*chunkBytes
			copying := c.chunks * (streamCost + ceilDiv(chunkBytes, slotBytes*threads)*copyCost)
			streaming.tileCost = max(cost+copying, c.chunks*(chunkBytes+int(c.patch.stageSize))/cacheBytesPerInstruction)
			if !yield(productPlan{c, staying, true}) || !yield(productPlan{c, streaming, false}) {
				return
			}
		}
	}
}

func (l *lowering) product(c shape, weight *graph.Tensor, workers int, weightsStay bool) product {
	return product{
		l.patch(c.patch), c.target, l.pack(weight, c.weightIndices(operandElement)), c.tiling, c.terms(c.patch), c.diagonal,
		int32(c.columns), int32(c.chunks), int32(c.slices), int32(workers), flag(weightsStay),
	}
}
