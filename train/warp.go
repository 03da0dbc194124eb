package train

import (
	"math"
	"slices"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

const rctCopies = 3

// A warpedPart is one part of RCT's batch: its clips, then their overlaid copies, then their warped ones. The host makes
// the copies, so that the front end and the labels need know nothing of them.
type warpedPart struct {
	original, overlaid, warped span
	share                      float32 // of the self-consistency term

	others [2]nn.Tensor // the originals that are laid over each one, or −1
	shifts nn.Tensor    // of the warped clips' output frames

	samples [][]int16 // of the copies, by row of the batch
}

func newWarpedParts(s *step) (parts []*warpedPart) {
	samples := make([][]int16, s.clips())
	for i, rows := range []span{s.strongPart(), s.weakPart(), s.unlabeledPart()} {
		if n := rows.size() / rctCopies; n > 0 {
			parts = append(parts, &warpedPart{
				original: span{rows.from, rows.from + n}, overlaid: span{rows.from + n, rows.to - n}, warped: span{rows.to - n, rows.to},
				share:  []float32{0.25, 0.25, 0.5}[i],
				others: [2]nn.Tensor{s.graph.Input(graph.Int32, n), s.graph.Input(graph.Int32, n)},
				shifts: s.graph.Input(graph.Int32, n, 2), samples: samples,
			})
		}
	}
	s.beforeEachStep(func(t *turn) {
		drawn := t.clips
		t.clips = make([]dataset.Clip, s.clips())
		for _, p := range parts {
			drawn = drawn[copy(t.clips[p.original.from:p.original.to], drawn):]
			p.overlay(t)
			p.warp(t, s)
		}
		t.work.Wait()
	})
	return parts
}

// memory returns room for the samples of a copy.
func (p *warpedPart) memory(row, length int) []int16 {
	p.samples[row] = slices.Grow(p.samples[row][:0], length)[:length]
	return p.samples[row]
}

// overlay adds one or two permutations of the part to it, unscaled, and joins the labels.
func (p *warpedPart) overlay(t *turn) {
	originals, layers := t.clips[p.original.from:p.original.to], 1+t.random.IntN(len(p.others))
	sources := make([][]dataset.Clip, len(originals))
	for layer, input := range p.others {
		others := graph.Fill[int32](t.program, input)
		for i, other := range t.random.Perm(len(originals)) {
			if others[i] = -1; layer < layers {
				others[i], sources[i] = int32(other), append(sources[i], originals[other])
			}
		}
	}
	for i, clip := range originals {
		row := p.overlaid.from + i
		t.work.Go(func() { t.clips[row] = overlaid(p.memory(row, len(clip.Samples)), append(sources[i], clip)) })
	}
}

// overlaid sums clips into samples. Its gain is the sum of theirs, so the sum cannot overflow.
func overlaid(samples []int16, sources []dataset.Clip) dataset.Clip {
	clip := dataset.Clip{Samples: samples}
	for _, source := range sources {
		clip.Gain += source.Gain
		clip.Events, clip.Tags = append(clip.Events, source.Events...), append(clip.Tags, source.Tags...)
	}
	const fractionBits = 15
	weight := func(k int) (int32, []int16) {
		if k >= len(sources) || clip.Gain == 0 {
			return 0, sources[0].Samples[:len(samples)]
		}
		return int32(math.Floor(float64(sources[k].Gain / clip.Gain * (1 << fractionBits)))), sources[k].Samples[:len(samples)]
	}
	u, a := weight(0)
	v, b := weight(1)
	w, c := weight(2)
	for i := range samples {
		samples[i] = int16((u*int32(a[i]) + v*int32(b[i]) + w*int32(c[i]) + 1<<(fractionBits-1)) >> fractionBits)
	}
	return clip
}

// warp applies one of three operations to the whole part, at one strength from 1 to 5.
func (p *warpedPart) warp(t *turn, s *step) {
	const rotate, silence, transpose = 0, 1, 2
	operation, strength, length := t.random.IntN(3), 1+t.random.IntN(5), s.spec.Features.ClipSamples
	semitones := float64(strength) / 2 * float64(2*t.random.IntN(2)-1)
	shifts := graph.Fill[shift](t.program, p.shifts)
	clear(shifts)

	for i, clip := range t.clips[p.original.from:p.original.to] {
		row := p.warped.from + i
		samples := p.memory(row, length)
		switch operation {
		case rotate:
			by := strength * length / 10
			copy(samples, clip.Samples[copy(samples[by:], clip.Samples):])
			frames, frameSamples := by/s.spec.FrameSamples(), s.spec.FrameSamples()
			shifts[i].frames, clip.Events = int32(frames), rotated(clip.Events, frames*frameSamples, s.spec.Frames()*frameSamples)
		case silence:
			copy(samples, clip.Samples)
			for range 5 * strength {
				clear(samples[t.random.IntN(length-length/100+1):][:length/100])
			}
		case transpose:
			samples, t.resolutions[0][row].Semitones = clip.Samples, semitones
		}
		clip.Samples = samples
		t.clips[row] = clip
	}
}

// rotated moves events later, and brings what then passes the end back to the start.
func rotated(events []dataset.Event, by, end int) (moved []dataset.Event) {
	for _, e := range events {
		onset, offset := e.Onset+by, min(e.Offset, end)+by
		if onset < end {
			moved = append(moved, dataset.Event{Class: e.Class, Onset: onset, Offset: min(offset, end)})
		}
		if offset > max(onset, end) {
			moved = append(moved, dataset.Event{Class: e.Class, Onset: max(onset-end, 0), Offset: offset - end})
		}
	}
	return moved
}
