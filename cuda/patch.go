//go:build cuda

package cuda

import (
	"iter"
	"math"
	"math/bits"

	"github.com/resct/resct-gpu/graph"
)

// The structs of kernels/patch.cuh, and how their shapes are chosen.

type tiling struct {
	tiles, perClip, perTime int32
	times, frequencyBits    int32
}

func (t tiling) rows() int { return int(t.times << t.frequencyBits) }

// tilings lists the ways to cover the stencil's grid with tiles of so many rows, a power of two.
func (s stencil) tilings(rows int) iter.Seq[tiling] {
	return func(yield func(tiling) bool) {
		grid := s.grid()
		for bits := min(log2Ceil(grid.Frequency), log2Ceil(rows)); bits >= 0; bits-- {
			times, perTime := rows>>bits, ceilDiv(grid.Frequency, 1<<bits)
			perClip := ceilDiv(grid.Time, times) * perTime
			if !yield(tiling{int32(s.clips * perClip), int32(perClip), int32(perTime), int32(times), int32(bits)}) {
				return
			}
		}
	}
}

func log2Ceil(n int) int { return bits.Len(uint(n - 1)) }

type divisor struct {
	value      int32
	reciprocal uint32
}

func newDivisor(value int) divisor { return divisor{int32(value), uint32(ceilDiv(1<<31, value))} }

type patch struct {
	source                                                     source
	timeStride, frequencyStride, timePadding, frequencyPadding int32
	columns, phases                                            divisor
	slots, planeSize, octets, laneBits, stageSize, rowPitch    int32
}

// octets is the number of octets in the source's channels.
func (s stencil) octets() int { return ceilDiv(int(s.source.channels), graph.Octet) }

// patch lays out so many octets of what one tile reads.
func (s stencil) patch(t tiling, octets int) patch {
	phases := min(s.stride.Frequency, s.kernel.Frequency)
	columns := 1<<t.frequencyBits + (s.kernel.Frequency-1)/s.stride.Frequency
	slots := ((int(t.times)-1)*s.stride.Time + s.kernel.Time) * phases * columns

	// Eight neighbouring threads write to different banks if planes start this many slots apart, modulo 8.
	laneBits := log2Ceil(octets)
	skew := max(1, 8>>laneBits)
	planeSize := slots + (skew-slots)&7
	planes := octets
	if s.source.kind == cotangentSource {
		planes *= 2
	}
	return patch{
		s.source, int32(s.stride.Time), int32(s.stride.Frequency), int32(s.padding.Time), int32(s.padding.Frequency),
		newDivisor(columns), newDivisor(phases),
		int32(slots), int32(planeSize), int32(octets), int32(laneBits), int32(planes * planeSize),
		int32(s.stride.Time * phases * columns),
	}
}

// slot is the offset of a tap from a row's own slot.
func (p patch) slot(tap extent) int32 {
	time, frequency := int32(tap.Time), int32(tap.Frequency)
	return (time*p.phases.value+frequency%p.frequencyStride)*p.columns.value + frequency/p.frequencyStride
}

// bytes is the shared memory of both stages.
func (p patch) bytes() int { return 2 * 16 * int(p.stageSize) }

// Tile shapes are chosen by a count of a multiprocessor's cycles. It only has to rank them.
const (
	stepCycles     = 250 // barriers and bookkeeping
	copyCycles     = 60  // each thread fetches one octet
	activateCycles = 110 // and transforms it
	impossible     = math.MaxInt32
)

// cycles is the cost of staging the patch once.
func (p patch) cycles() int {
	rounds := ceilDiv(int(p.slots), threads>>p.laneBits)
	switch {
	case rounds > 32: // a thread marks its slots in one word
		return impossible
	case p.source.kind == plainSource:
		return rounds * copyCycles
	default:
		return rounds*(copyCycles+activateCycles) + copyCycles
	}
}

// footprint is what one choice of shapes needs.
type footprint struct {
	sharedBytes int
	parts       int // blocks that it takes to cover one tile
	tiles       int
	tileCycles  int // for one part of one tile
}

// workers is how many blocks take turns at each part, out of so many in all.
func (f footprint) workers(blocks int) int {
	most := min(f.tiles, max(1, blocks/f.parts))
	return ceilDiv(f.tiles, ceilDiv(f.tiles, most))
}

func (f footprint) cycles() int { return f.tiles * f.parts * f.tileCycles }

func (f footprint) cost() footprint { return f }

// cheapest returns the choice that keeps the GPU busy for the shortest time. It is false if none fits.
func cheapest[Choice interface{ cost() footprint }](l *lowering, k *kernel, choices iter.Seq[Choice]) (best Choice, found bool) {
	least := math.MaxInt
	for choice := range choices {
		f := choice.cost()
		if f.sharedBytes > l.device.SharedPerBlock || f.tileCycles >= impossible {
			continue
		}
		blocks := l.capacity(k, f.sharedBytes)
		// A block's time is taken to be the same however many share its multiprocessor: they hide each other's waits.
		if time := ceilDiv(f.tiles, f.workers(blocks)) * ceilDiv(f.parts, blocks) * f.tileCycles; time < least {
			best, found, least = choice, true, time
		}
	}
	return best, found
}
