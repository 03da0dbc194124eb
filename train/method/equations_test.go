package method

import (
	"math"
	"slices"
)

// This file is the papers' equations in float64, written with no regard for the code that they test.

// An answer is a pass's probabilities, a row for each clip.
type answer struct{ frames, clips rows }

type rows [][]float64

func (a answer) part(from, to int) answer { return answer{a.frames[from:to], a.clips[from:to]} }

// A scene is all that a loss depends on. Gradients flow through passes, and never through their copies in stopped.
type scene struct {
	Layout
	passes, stopped []answer
	y               answer // as mixup left them
	supervised      func(p, y float64) float64
	ramp            float64
	classes         int

	partners []int     // ICT
	shares   []float64 // ICT
	shifts   []int     // SCT and RCT, in output frames
	sources  [][]int   // RCT: the clips in each row
}

func entropy64(p, y float64) float64 { return -y*math.Log(p) - (1-y)*math.Log(1-p) }
func square64(a, b float64) float64  { return (a - b) * (a - b) }

var losses64 = map[string]func(p, y float64) float64{
	"bce": entropy64,
	"afl": func(p, y float64) float64 { return -math.Pow(1-p, 0.0625)*y*math.Log(p) - p*(1-y)*math.Log(1-p) },
	"cre": func(p, y float64) float64 { return entropy64(p, y) * indicator(math.Abs(p-y) > 0.01) },
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// An unknown label is left out of a mean, but one that is derived from frames counts as a loss of 0.
var unknown64, derivedUnknown64 = math.NaN(), math.Inf(1)

// mean is 0 for an absent part.
func mean(f func(a, b float64) float64, a, b rows) float64 {
	var total, count float64
	for i := range a {
		for j := range a[i] {
			if b[i][j] == derivedUnknown64 {
				count++
			} else if !math.IsNaN(b[i][j]) {
				total, count = total+f(a[i][j], b[i][j]), count+1
			}
		}
	}
	return total / max(count, 1)
}

// either is the label of two sounds together.
func either(a, b float64) float64 {
	if a == 1 || b == 1 {
		return 1
	}
	return max(a, b)
}

func means(f func(a, b float64) float64, a, b answer) float64 {
	return mean(f, a.frames, b.frames) + mean(f, a.clips, b.clips)
}

func (s scene) sup() float64 {
	f := s.passes[0]
	return mean(s.supervised, f.frames[:s.Strong], s.y.frames) + mean(s.supervised, f.clips[:s.Labelled()], s.y.clips)
}

func (s scene) meanTeacher(peak float64) float64 {
	return s.sup() + peak*s.ramp*means(square64, s.passes[0], s.stopped[1])
}

func (s scene) pseudoLabel(label func(q float64) float64) float64 {
	if s.Unlabeled == 0 {
		return s.sup()
	}
	return s.sup() + means(func(p, q float64) float64 { return entropy64(p, label(q)) * indicator(q > 0.9 || q < 0.1) },
		s.passes[0].part(s.Labelled(), s.Clips()), s.stopped[1])
}

func (s scene) interpolated(a rows) (mixed rows) {
	for i := range a {
		row := slices.Clone(a[i])
		for j := range row {
			if s.shares[i] < 1 {
				row[j] = s.shares[i]*a[i][j] + (1-s.shares[i])*a[s.partners[i]][j]
			}
		}
		mixed = append(mixed, row)
	}
	return mixed
}

// later moves each row by its shift.
func later(a rows, shifts []int, width int) (moved rows) {
	for i, row := range a {
		cut := ((-shifts[i]*width)%len(row) + len(row)) % len(row)
		moved = append(moved, slices.Concat(row[cut:], row[:cut]))
	}
	return moved
}

// equations64 also lists each method's passes: f is the student, g the teacher and q the frozen student.
var equations64 = map[string]struct {
	passes string
	loss   func(s scene) float64
}{
	"supervised":   {"f", scene.sup},
	"mean-teacher": {"fg", func(s scene) float64 { return s.meanTeacher(2) }},
	"fixmatch": {"fq", func(s scene) float64 {
		return s.pseudoLabel(func(q float64) float64 { return indicator(q > 0.5) })
	}},
	"uda": {"fq", func(s scene) float64 {
		return s.pseudoLabel(func(q float64) float64 { return 1 / (1 + math.Exp(-math.Log(q/(1-q))/0.4)) })
	}},
	"self-training": {"fg", func(s scene) float64 {
		if s.Unlabeled == 0 {
			return s.sup()
		}
		against := func(p, q float64) float64 { return entropy64(p, indicator(q > 0.5)) }
		return s.sup() + s.ramp*means(against, s.passes[0].part(s.Labelled(), s.Clips()), s.stopped[1])
	}},
	"resct": {"fgq", func(s scene) float64 {
		f, g, l, n := s.passes[0], s.stopped[1], s.Labelled(), s.Clips()
		loss := s.sup() + 2*s.ramp*(means(square64, f.part(0, l), g.part(0, l))+means(square64, f.part(l, n), g.part(l, n)))
		if s.Unlabeled > 0 {
			loss += means(entropy64, f.part(l, n), s.stopped[2])
		}
		return loss
	}},
	"ict": {"fgf", func(s scene) float64 {
		g, mixed, l, n := s.stopped[1], s.passes[2], s.Labelled(), s.Clips()
		return s.meanTeacher(1.75) + mean(entropy64, mixed.frames[:s.Strong], s.interpolated(s.y.frames)) +
			mean(entropy64, mixed.clips[s.Strong:l], s.interpolated(s.y.clips)[s.Strong:]) +
			1.75*s.ramp*means(square64, mixed.part(l, n), answer{s.interpolated(g.frames), s.interpolated(g.clips)}.part(l, n))
	}},
	"sct": {"fgff", func(s scene) float64 {
		g, r, q, tags := s.stopped[1], s.passes[2], s.passes[3], s.y.clips[:s.Strong]
		return s.meanTeacher(1.75) + means(entropy64, r.part(0, s.Strong), answer{later(s.y.frames, s.shifts, s.classes), tags}) +
			means(entropy64, q.part(0, s.Strong), answer{s.y.frames, tags}) + mean(entropy64, q.clips[s.Strong:], s.y.clips[s.Strong:]) +
			1.75*s.ramp/2*mean(square64, r.frames, later(g.frames, s.shifts, s.classes))
	}},
	"rct": {"fg", func(s scene) float64 {
		f, loss, first := s.passes[0], s.meanTeacher(2), 0
		for part, size := range []int{s.Strong, s.Weak, s.Unlabeled} {
			n := size / 3
			original, warped := f.part(first, first+n), f.part(first+2*n, first+3*n)
			mix := s.hardMixup(f.frames, s.stopped[0].frames, first+n, n) + s.hardMixup(f.clips, s.stopped[0].clips, first+n, n)
			warp := means(square64, warped, answer{later(original.frames, s.shifts[first+2*n:], s.classes), original.clips})
			loss, first = loss+2*s.ramp*[]float64{0.25, 0.25, 0.5}[part]*(mix+warp)/2, first+size
		}
		return loss
	}},
}

func (s scene) hardMixup(f, stopped rows, first, n int) (total float64) {
	for i := first; i < first+n; i++ {
		for j, p := range f[i] {
			high, low := false, true
			for _, source := range s.sources[i] {
				high, low = high || stopped[source][j] > 0.95, low && stopped[source][j] < 0.05
			}
			total += square64(p*indicator(high || low), indicator(high)) / float64(n*len(f[i]))
		}
	}
	return total
}
