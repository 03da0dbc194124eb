//go:build cuda

package cuda

import (
	"iter"
	"math"
	"slices"
)

// tiling mirrors Tiling in kernels/tiling.cuh.
type tiling struct {
	tiles                int32
	perClip, perTime     divisor
	times, frequencyBits int32
}

func (t tiling) rows() int { return int(t.times << t.frequencyBits) }

// tilings lists the ways to cover each clip's grid with tiles of up to so many rows, whose width is a power of two. For
// each width, timeMultiple gives the number of times that a tile has a multiple of, or 0 to rule the width out.
func tilings(clips int, grid extent, rows int, timeMultiple func(frequencyBits int) int) iter.Seq[tiling] {
	return func(yield func(tiling) bool) {
		for bits := log2Ceil(grid.Frequency); bits >= 0; bits-- {
			unit := timeMultiple(bits)
			if unit == 0 || rows>>bits < unit {
				continue
			}
			units, perTime := ceilDiv(grid.Time, unit), ceilDiv(grid.Frequency, 1<<bits)
			count := ceilDiv(units, rows>>bits/unit)
			times := unit * ceilDiv(units, count) // evened out, so that the last tile is not mostly empty
			if !yield(tiling{int32(clips * count * perTime), newDivisor(count * perTime), newDivisor(perTime), int32(times), int32(bits)}) {
				return
			}
		}
	}
}

// tilings lists the stencil's tilings with up to each of some multiples of a number of rows.
func (s stencil) tilings(rows int, multiples []int, timeMultiple func(frequencyBits int) int) iter.Seq[tiling] {
	var all []tiling
	for _, multiple := range multiples {
		all = slices.AppendSeq(all, tilings(s.clips, s.grid(), multiple*rows, timeMultiple))
	}
	return slices.Values(all)
}

// Shapes are chosen by what they cost a warp, in instructions. The costs only have to rank the choices.
const (
	stepCost = 75 // barriers and bookkeeping
	// Memory, and L2, bring a block so many bytes in the time of one instruction of each warp.
	bytesPerInstruction, cacheBytesPerInstruction = 24, 64

	impossible = math.MaxInt32
)

// costWithIdleWarps is the cost of work that only so many of a block's warps do. The others wait for them, but another block can
// use some of that time.
func costWithIdleWarps(active, cost int) int { return cost * (warps + active) / (2 * warps) }

// footprint is what one choice of shapes needs.
type footprint struct {
	sharedBytes  int
	parts        int // blocks that it takes to cover one tile
	tiles        int
	tileCost     int // for one part of one tile
	exposedBytes int // that a block moves with no arithmetic to hide them, such as its first loads
}

// workers is how many blocks take turns at each part, out of so many in all.
func (f footprint) workers(blocks int) int {
	most := min(f.tiles, max(1, blocks/f.parts))
	return ceilDiv(f.tiles, ceilDiv(f.tiles, most))
}

// duration is the cost of the slowest of so many resident blocks. It is taken to be the same however many share a
// multiprocessor, since they hide each other's waits.
func (f footprint) duration(blocks int) int {
	if f.tiles == 0 {
		return 0
	}
	return ceilDiv(f.parts, blocks) * (ceilDiv(f.tiles, f.workers(blocks))*f.tileCost + f.exposedBytes/bytesPerInstruction)
}

func (f footprint) needs() footprint { return f }

type choice interface{ needs() footprint }

// cheapest returns the choice that keeps the GPU busy for the shortest time. It is false if none fits.
func cheapest[Choice choice](l *lowering, k *kernel, choices iter.Seq[Choice]) (Choice, bool) {
	best, time := cheapestOn(l, k, 1, slices.Collect(choices))
	return best, time < math.MaxInt
}

// cheapestOn is [cheapest] for a share of the operation's blocks. It returns the time too.
func cheapestOn[Choice choice](l *lowering, k *kernel, share float64, choices []Choice) (best Choice, least int) {
	least = math.MaxInt
	for i := range choices {
		f := choices[i].needs()
		if f.sharedBytes > l.device.SharedPerBlock || f.tileCost >= impossible {
			continue
		}
		if time := f.duration(portionOf(share, l.capacity(k, f.sharedBytes))); time < least {
			best, least = choices[i], time
		}
	}
	return best, least
}

func portionOf(share float64, blocks int) int { return max(1, int(share*float64(blocks))) }
