package audio

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

// This file judges whether the mean of the channels keeps their sounds. It compares coarse spectrograms, of levels in a
// few bands and steps, and takes every sharp rise or fall in a channel's level for the edge of a sound.
const (
	edgeDB      = 10 // the least change in a band that is part of an edge
	wholeEdgeDB = 15 // the least sum of such changes that noise does not reach
	maxLossDB   = 9  // a signal shows an edge if it has half of it, and loses no more than this

	cancelledDB = 6 // the sum of the channels cancels if it is this much weaker than that of their powers
	drownedDB   = 7 // a channel is drowned where it is this much weaker than that
)

// edgeLags are the steps over which changes are taken, for sudden and for gradual sounds.
var edgeLags = []int{2, 6}

// A stretch is a few seconds of a recording with several channels.
type stretch struct {
	*probe
	held            *heldFrames
	from, to        int64 // frames
	channels, cores int
	hop             int
	steps           int

	sounding []*channel // those that are not all zeros
	live     []*channel // those that are not constant
	sum      levels
}

type channel struct {
	number int // from 0
	levels
}

// analyse returns nil for a stretch whose channels cannot harm each other, or that is too short to tell.
func (r *Reader) analyse(from, to int64) *stretch {
	held, channels, ownRate, heardRate := r.held, r.Channels(), r.Rate(), r.rate
	s := &stretch{held: held, from: from, to: to, channels: channels, cores: r.cores}
	areEqual := true
	for number := 0; number < channels && from < to; number++ {
		first, isConstant := held.piece(number, from, to)[0], true
		for own, other := range s.pieces(number, 0) {
			isConstant = isConstant && own[0] == first && equal(own[1:], own[:len(own)-1])
			areEqual = areEqual && (number == 0 || equal(own, other))
		}
		if c := (&channel{number: number}); !isConstant {
			s.sounding, s.live = append(s.sounding, c), append(s.live, c)
		} else if first != 0 {
			s.sounding = append(s.sounding, c)
		}
	}
	if areEqual || len(s.sounding) < 2 || len(s.live) == 0 {
		return nil
	}
	s.probe = probeFor(ownRate, heardRate)
	room := int(to-from) - len(s.window)
	s.hop = min(max(probeHop*ownRate/heardRate, len(s.window)), room/(probesPerStep-1))
	if s.hop < 1 {
		return nil
	}
	s.steps = (room/s.hop + 1) / probesPerStep
	all := s.levelsOf(func(*channel) float32 { return 1 })
	for i, c := range s.sounding {
		c.levels = all[i]
	}
	s.sum = all[len(s.sounding)]
	return s
}

// equal tries the bytes first, which is many times faster.
func equal(a, b []float32) bool { return bytes.Equal(bytesOf(a), bytesOf(b)) || slices.Equal(a, b) }

// pieces yields the same parts of two channels, from the stretch's start to its end.
func (s *stretch) pieces(a, b int) iter.Seq2[[]float32, []float32] {
	return func(yield func(a, b []float32) bool) {
		for at := s.from; at < s.to; {
			piece := s.held.piece(a, at, s.to)
			if !yield(piece, s.held.piece(b, at, s.to)) {
				return
			}
			at += int64(len(piece))
		}
	}
}

func (s *stretch) meanLoses() bool {
	total := make([]float32, len(s.sum.power))
	for _, c := range s.sounding {
		f32.Add(total, total, c.power)
	}
	return len(s.live) < len(s.sounding) || s.cancels(total) || s.hiddenEdges(s.sum) > 0 || s.holdsDifferentSounds() ||
		slices.ContainsFunc(s.live, func(c *channel) bool { return s.drowns(c, total) })
}

// cancels reports whether opposite phases take away most of the power, for four steps or throughout in one band, as a
// delay between the channels does. This also finds steady sounds, which have no edges.
func (s *stretch) cancels(total []float32) bool {
	lost := decibels(total)
	if f32.Sub(lost, lost, s.sum.dB); f32.Max(s.bandMeans(lost)) > cancelledDB {
		return true
	}
	span, least := min(4, s.steps)*s.bands(), ratio(-cancelledDB)
	for at := 0; at+span <= len(total); at += s.bands() {
		if f32.Sum(s.sum.power[at:][:span]) < least*f32.Sum(total[at:][:span]) {
			return true
		}
	}
	return false
}

// drowns reports whether a third of a channel lies under other noise. This also finds faint sounds, whose edges are too
// low. A channel that is only a quieter copy is not drowned: the sum follows its every change.
func (s *stretch) drowns(c *channel, total []float32) bool {
	var cells int
	var own, followed float32
	least := ratio(-drownedDB)
	for i := s.bands(); i < len(total); i++ {
		if before := i - s.bands(); c.power[i]+c.power[before] < least*(total[i]+total[before]) {
			change := c.dB[i] - c.dB[before]
			cells, own, followed = cells+1, own+change*change, followed+change*(s.sum.dB[i]-s.sum.dB[before])
		}
	}
	return 3*cells > len(total) && 2*followed < own
}

// holdsDifferentSounds reports whether two channels each have a sound of which the other has next to nothing. Microphones
// in one place never do, and mixing would lay sounds over each other that were not heard together.
func (s *stretch) holdsDifferentSounds() bool {
	first := s.liveliest()
	lacks := func(a, b *channel) bool {
		return s.missed(a.levels, b.levels, func(edge float32) float32 { return 0.85 * edge }, 2*wholeEdgeDB) > 0
	}
	return slices.ContainsFunc(s.live, func(c *channel) bool { return c != first && lacks(c, first) && lacks(first, c) })
}

// hiddenEdges counts the channels' edges that a signal does not show.
func (s *stretch) hiddenEdges(signal levels) (count int) {
	for _, c := range s.live {
		count += s.missed(signal, c.levels, func(edge float32) float32 { return min(edge/2, maxLossDB) }, wholeEdgeDB)
	}
	return count
}

// missed counts the edges of at least leastDB in source of which signal loses more than is allowed.
func (s *stretch) missed(signal, source levels, allowed func(edge float32) float32, leastDB float32) (count int) {
	for _, lag := range edgeLags {
		for step := lag; step < s.steps; step++ {
			var whole, excess float32
			for i := step * s.bands(); i < (step+1)*s.bands(); i++ {
				before := i - lag*s.bands()
				edge, shown := source.dB[i]-source.dB[before], signal.dB[i]-signal.dB[before]
				if edge <= -edgeDB {
					edge, shown = -edge, -shown
				}
				if edge >= edgeDB {
					whole, excess = whole+edge, excess+edge-shown-allowed(edge)
				}
			}
			if whole >= leastDB && excess > 0 {
				count++
			}
		}
	}
	return count
}

// dropEmpty takes out of the live channels those that only hiss, or that are all but dead. A model would hear their noise
// as loud as any other, and may take it for a sound.
func (s *stretch) dropEmpty() {
	const flatDB, faintDB = 1.2, 20
	s.live = slices.DeleteFunc(s.live, func(c *channel) bool {
		spectrum := s.bandMeans(c.dB)
		return f32.StdDev(spectrum[1:len(spectrum)-1]) < flatDB && s.isSteady(c) // recorders filter the outer bands
	})
	loudest := float32(math.Inf(-1))
	for _, c := range s.live {
		loudest = max(loudest, f32.Mean(c.dB))
	}
	s.live = slices.DeleteFunc(s.live, func(c *channel) bool { return f32.Mean(c.dB) < loudest-faintDB && s.isSteady(c) })
}

// isSteady reports whether a channel's power never rises further over its mean than that of noise does.
func (s *stretch) isSteady(c *channel) bool {
	const inOneStep, inThreeSteps, inAllBands = 4.5, 2.7, 1.5
	means, bands := s.bandMeans(c.power), s.bands()
	relative, run := make([]float32, len(c.power)), make([]float32, bands)
	for at := 0; at < len(relative); at += bands {
		step := relative[at:][:bands]
		f32.Div(step, c.power[at:][:bands], means)
		if f32.Add(run, run, step); at >= 3*bands {
			f32.Sub(run, run, relative[at-3*bands:][:bands])
		}
		if f32.Max(step) > inOneStep || f32.Max(run) > 3*inThreeSteps || f32.Mean(step) > inAllBands {
			return false
		}
	}
	return true
}

// liveliest returns the channel whose levels change most, which is not one that only hisses or hums.
func (s *stretch) liveliest() *channel {
	changes := make([]float32, len(s.live))
	for i, c := range s.live {
		lag := min(edgeLags[0], s.steps) * s.bands()
		changes[i] = f32.EuclideanDistance(c.dB[lag:], c.dB[:len(c.dB)-lag])
	}
	return s.live[max(f32.MaxIdx(changes), 0)]
}

// bestWeights returns the weights of the channels in the signal that hides the fewest edges, or nil if that is the mean.
func (s *stretch) bestWeights() []float32 {
	type candidate struct {
		weights []float32
		hidden  int
	}
	var candidates []candidate // of equals, the first wins
	lead := s.liveliest()
	for _, c := range append([]*channel{lead}, s.live[:min(len(s.live), 8)]...) {
		weights := make([]float32, s.channels)
		weights[c.number] = 1
		candidates = append(candidates, candidate{weights, s.hiddenEdges(c.levels)})
	}
	balanced := s.balance(lead)
	all := s.levelsOf(func(c *channel) float32 { return balanced[c.number] })
	candidates = append(candidates, candidate{nil, s.hiddenEdges(s.sum)}, candidate{balanced, s.hiddenEdges(all[len(s.sounding)])})
	return slices.MinFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.hidden, b.hidden) }).weights
}

// balance returns weights that give every channel the phase of the lead, and the same background level.
func (s *stretch) balance(lead *channel) []float32 {
	weights := make([]float32, s.channels)
	var total float32
	for _, c := range s.live {
		var agreement float64
		for own, other := range s.pieces(c.number, lead.number) {
			for i, sample := range own {
				agreement += float64(sample * other[i])
			}
		}
		size := ratio(float64(f32.Mean(lead.dB)-f32.Mean(c.dB)) / 2)
		weights[c.number], total = float32(math.Copysign(float64(size), agreement)), total+size
	}
	f32.Scale(weights, weights, 1/total)
	return weights
}
