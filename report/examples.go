package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/picture"
)

const (
	examplesOfAKind = 3
	exampleSamples  = 200_000 // as played: 12.5 s at 16 kHz
	mostLanes       = 6
	curveColumns    = 160 // of a lane's frame scores
)

// An example is a short stretch of a validation recording, with the truth and each run's detections.
type example struct {
	Name              string
	Agreement         float64
	Spectrogram       template.URL
	Audio             template.URL // empty if it is left out
	Times, Heights    []picture.Tick
	Classes           []*classLanes
	MoreClasses       int
	hearing           int
	from, to          float64 // within the hearing
	marked            float64 // seconds of true and detected events
	truth, leadsFound []metrics.Event
}

type classLanes struct {
	Class string
	Truth []span
	Runs  []lane
}

type lane struct {
	series
	Found []span
	Curve string // an SVG path in a box 160 wide and 100 high
}

// A span is a share of an example's length.
type span struct{ From, Length float64 }

// agreement is the share of a class's marked time that both mark, as a mean over the classes that either has.
func agreement(truth, found []metrics.Event) (share, marked float64) {
	wanted, got, either := byClass(truth), byClass(found), byClass(slices.Concat(truth, found))
	for _, class := range slices.Sorted(maps.Keys(either)) {
		a, _ := union(wanted[class])
		b, _ := union(got[class])
		if all, _ := union(either[class]); all > 0 {
			share, marked = share+max(a+b-all, 0)/all/float64(len(either)), marked+all
		}
	}
	return share, marked
}

// candidates cuts a hearing into examples, and keeps those in which something is true or detected.
func candidates(index int, h hearing, seconds float64) (examples []*example) {
	windows := piece{to: h.seconds()}.split(seconds)
	deal := func(events []metrics.Event) [][]metrics.Event {
		dealt := make([][]metrics.Event, len(windows))
		for i, e := range events {
			for w := int(e.Onset / windows[0].to); w < len(windows) && windows[w].from < e.Offset; w++ {
				dealt[w] = append(dealt[w], within(events[i:i+1], windows[w].from, windows[w].to)...)
			}
		}
		return dealt
	}
	truth, found := deal(h.truth), deal(h.found)
	for i, w := range windows {
		e := &example{hearing: index, from: w.from, to: w.to, truth: truth[i], leadsFound: found[i]}
		if e.Agreement, e.marked = agreement(truth[i], found[i]); e.marked > 0 {
			examples = append(examples, e)
		}
	}
	return examples
}

func (p *page) chooseExamples(hearings []hearing, v dataset.Validation) error {
	rate := p.Lead.Features.Rate
	var all []*example
	for i, h := range hearings {
		all = append(all, candidates(i, h, exampleSamples/float64(playbackRate(rate)))...)
	}
	// Among equals, a clip with more in it shows more.
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(b.marked, a.marked) })
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(a.Agreement, b.Agreement) })
	worst := min(examplesOfAKind, len(all)/2)
	p.Worst, all = slices.Clone(all[:worst]), all[worst:]
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(b.Agreement, a.Agreement) })
	p.Best = slices.Clone(all[:min(examplesOfAKind, len(all))])

	for _, e := range slices.Concat(p.Best, p.Worst) {
		h := hearings[e.hearing]
		shown, recording := piece{h.recording, h.from + e.from, h.from + e.to}, v.Recordings[h.recording]
		e.Name = recording.Name
		if shown.seconds() < recording.Duration*(1-1e-9) {
			e.Name += fmt.Sprintf(", from %s", clock(shown.from))
		}
		e.chooseClasses()
		if err := e.embed(shown.samples(v, rate), rate, !p.options.NoAudio); err != nil {
			return err
		}
	}
	return nil
}

// chooseClasses gives lanes to the true classes first, then to those that were only detected.
func (e *example) chooseClasses() {
	truth := byClass(e.truth)
	classes := slices.Sorted(maps.Keys(truth))
	for _, class := range slices.Sorted(maps.Keys(byClass(e.leadsFound))) {
		if truth[class] == nil {
			classes = append(classes, class)
		}
	}
	for _, class := range classes[:min(len(classes), mostLanes)] {
		e.Classes = append(e.Classes, &classLanes{Class: class, Truth: e.spans(truth[class])})
	}
	e.MoreClasses = len(classes) - len(e.Classes)
}

// spans joins events that are too close to tell apart.
func (e *example) spans(events []metrics.Event) (spans []span) {
	const finest = 0.002
	slices.SortFunc(events, byOnset)
	for _, event := range events {
		from, to := event.Onset/(e.to-e.from), event.Offset/(e.to-e.from)
		if n := len(spans) - 1; n >= 0 && from-spans[n].From-spans[n].Length < finest {
			spans[n].Length = max(spans[n].Length, to-spans[n].From)
		} else {
			spans = append(spans, span{from, to - from})
		}
	}
	return spans
}

// add draws a run's answer.
func (e *example) add(r *run, h hearing) {
	found := byClass(within(h.found, e.from, e.to))
	for _, c := range e.Classes {
		l := lane{series: series{r.Name, r.Colour}, Found: e.spans(found[c.Class])}
		if class := slices.Index(h.scores.Classes, c.Class); class >= 0 {
			l.Curve = e.curve(h.scores.Edges, h.scores.Values[class])
		}
		c.Runs = append(c.Runs, l)
	}
}

// curve outlines the highest score in each column.
func (e *example) curve(edges, scores []float64) string {
	var path strings.Builder
	path.WriteString("M0 100")
	step, before := (e.to-e.from)/curveColumns, 100.0
	for x := range curveColumns {
		if from, to := framesOf(edges, e.from+step*float64(x), e.from+step*float64(x+1)); from < to {
			if y := math.Round(100 - 100*slices.Max(scores[from:to])); y != before {
				fmt.Fprintf(&path, "H%dV%g", x, y)
				before = y
			}
		}
	}
	return fmt.Sprintf("%sH%dV100Z", &path, curveColumns)
}
