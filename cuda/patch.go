//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

// The structs of kernels/patch.cuh, and how a patch is laid out.

const (
	slotBytes = 16
	bankSlots = 8 // once round the banks of shared memory
)

type start struct{ slot, time, frequency, channel int32 }

type patch struct {
	source                                         source
	timesPerRound, slotsPerRound, elementsPerRound int32
	secondPlanes                                   int32
	timeStride, frequencyStride, endTime, timeStep int32
	timePitch, frequencyPitch                      int32
	starts                                         pointer
	times, octets, planeSize, stageSize, hasMargin int32
}

// patchPlan stores a time's frequencies as runs of columns, the run p holding frequencies p, p + stride, … So a strided
// tap reads neighbouring columns too.
type patchPlan struct {
	patch
	columns int
	pieces  int // of contiguous positions in the source
	padding extent
	fetched []int // the frequencies that threads copy, from the patch's first
}

// octets is the number of octets in the source's channels.
func (s stencil) octets() int { return ceilDiv(int(s.source.channels), graph.Octet) }

// patch lays out so many octets of what one tile reads. If forMatrices is set, any eight rows that one ldmatrix reads
// fall in different banks.
func (s stencil) patch(t tiling, octets int, forMatrices bool) patchPlan {
	runs, width := min(s.stride.Frequency, s.kernel.Frequency), 1<<t.frequencyBits
	columns := width + (s.kernel.Frequency-1)/s.stride.Frequency
	times := (int(t.times)-1)*s.stride.Time + s.kernel.Time
	slots, timeStep, frequencyPitch := times*runs*columns, runs*columns, 1
	if forMatrices && width < bankSlots && timeStep > width && s.stride.Time == 1 && octets > 1 {
		// Eight rows span several times, with a halo between them. Stored by columns, the times are neighbours.
		timeStep, frequencyPitch = 1, skewed(times, bankSlots/width)
		slots = (runs*columns-1)*frequencyPitch + times
	}

	// If a tile has all frequencies, those beyond them are padding in every tile.
	var fetched []int
	for i := range runs * columns {
		frequency := i%columns*s.stride.Frequency + i/columns
		inSource := frequency >= s.padding.Frequency && frequency < s.padding.Frequency+int(s.source.frequencies)
		if inSource || t.perTime.value > 1 || s.source.kind == unfoldedSource {
			fetched = append(fetched, frequency)
		}
	}

	_, _, skew := bankOrder(octets)
	planeSize := slotBytes * skewed(slots, skew)
	planes, pitch := octets, int(s.source.channels)
	if s.source.kind >= blendedSource {
		planes *= 2
	}
	if s.source.kind == unfoldedSource {
		pitch = 1
	}
	pieces := 1
	if t.perTime.value > 1 {
		pieces = times
	}
	timesPerRound := min(times, threads/(len(fetched)*octets))
	return patchPlan{patch{
		source: s.source, timesPerRound: int32(timesPerRound), slotsPerRound: int32(slotBytes * timesPerRound * timeStep),
		elementsPerRound: int32(timesPerRound * int(s.source.frequencies) * pitch), secondPlanes: int32(octets * planeSize),
		timeStride: int32(s.stride.Time), frequencyStride: int32(s.stride.Frequency),
		endTime: int32(times - s.padding.Time), timeStep: int32(slotBytes * timeStep),
		timePitch: int32(slotBytes * s.stride.Time * timeStep), frequencyPitch: int32(slotBytes * frequencyPitch),
		times: int32(times), octets: int32(octets), planeSize: int32(planeSize), stageSize: int32(planes * planeSize), hasMargin: flag(len(fetched) < runs*columns),
	}, columns, pieces, s.padding, fetched}
}

// bankOrder keeps eight neighbouring threads in different banks. They take `octets` planes at each of `positions`
// positions, and a plane's length in slots has to leave the remainder `skew` modulo eight.
func bankOrder(planes int) (octets, positions, skew int) {
	if planes%2 == 1 {
		return planes, 1, planes % bankSlots
	}
	octets = min(planes&-planes, bankSlots)
	return octets, bankSlots / octets, bankSlots / octets
}

// skewed rounds a number of slots up until it leaves a remainder modulo 8.
func skewed(slots, remainder int) int { return slots + (remainder-slots)&(bankSlots-1) }

// slot is the offset of a tap from a row's own slot.
func (p patchPlan) slot(tap extent) int32 {
	stride := int(p.frequencyStride)
	return int32(tap.Time)*p.timeStep + int32(tap.Frequency%stride*p.columns+tap.Frequency/stride)*p.frequencyPitch
}

// patch gives each thread its octet and frequency.
func (l *lowering) patch(p patchPlan) patch {
	all, positions := int(p.octets), int(p.timesPerRound)*len(p.fetched)
	octets, together, _ := bankOrder(all)
	var starts []start
	for first := 0; first < positions; first += together {
		for firstOctet := 0; firstOctet < all; firstOctet += octets {
			for position := first; position < min(first+together, positions); position++ {
				tap := extent{Time: position / len(p.fetched), Frequency: p.fetched[position%len(p.fetched)]}
				for octet := int32(firstOctet); octet < int32(firstOctet+octets); octet++ {
					starts = append(starts, start{
						octet*p.planeSize + p.slot(tap), int32(tap.Time - p.padding.Time), int32(tap.Frequency - p.padding.Frequency), graph.Octet * octet,
					})
				}
			}
		}
	}
	for len(starts) < threads {
		starts = append(starts, start{time: p.endTime}) // which leaves nothing to do
	}
	p.starts = l.integers(graph.Cast[int32](starts))
	return p.patch
}

// bytes is the shared memory of both stages.
func (p patch) bytes() int { return 2 * int(p.stageSize) }

// stagingCosts is what it takes to fetch and transform a source: once in each step, and for each octet.
var stagingCosts = [...]struct{ step, octet int }{
	plainSource: {55, 6}, normalisedSource: {80, 39}, activatedSource: {90, 49}, blendedSource: {85, 53},
	reLUSource: {90, 55}, hardSwishSource: {90, 55},
	activatedSumSource: {110, 86}, floatSource: {65, 22}, raggedSource: {85, 30}, unfoldedSource: {85, 30},
}

// Memory is slower in short pieces. A cost for each contiguous piece makes the planner prefer wide tiles.
const pieceCost = 2

// cost is that of staging the patch once.
func (p patchPlan) cost() int {
	if p.timesPerRound == 0 { // a time has more octets than there are threads
		return impossible
	}
	costs, active := stagingCosts[p.source.kind], ceilDiv(int(p.timesPerRound*p.octets)*len(p.fetched), warpWidth)
	if p.source.gate != 0 {
		costs.step, costs.octet = costs.step+10, costs.octet+graph.Octet
	}
	return costWithIdleWarps(active, costs.step+costs.octet*ceilDiv(int(p.times), int(p.timesPerRound))) + p.pieces*pieceCost
}
