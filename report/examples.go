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
	Name            string
	Agreement       float64
	Spectrogram     template.URL
	Audio           template.URL // empty if it is left out
	Times, Heights  []picture.Tick
	Classes         []*classLanes
	MoreClasses     int
	prediction      int
	from, to        float64 // within the prediction
	marked          float64 // seconds of true and detected events
	truth, detected []metrics.Event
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

// agreement is the intersection over union of true and detected time, as a mean over the classes that either has.
// marked is the sum of the unions, in seconds.
func agreement(truth, found []metrics.Event) (share, marked float64) {
	wanted, got, either := metrics.ByClass(truth), metrics.ByClass(found), metrics.ByClass(slices.Concat(truth, found))
	for _, class := range slices.Sorted(maps.Keys(either)) {
		a, _ := union(wanted[class])
		b, _ := union(got[class])
		if all, _ := union(either[class]); all > 0 {
			share, marked = share+max(a+b-all, 0)/all/float64(len(either)), marked+all
		}
	}
	return share, marked
}

// candidates cuts a prediction into examples, and keeps those in which something is true or detected.
func candidates(index int, pred prediction, seconds float64) (examples []*example) {
	windows := piece{to: pred.seconds()}.split(seconds)
	byWindow := func(events []metrics.Event) [][]metrics.Event {
		parts := make([][]metrics.Event, len(windows))
		for i, e := range events {
			for w := int(e.Onset / windows[0].to); w < len(windows) && windows[w].from < e.Offset; w++ {
				parts[w] = append(parts[w], within(events[i:i+1], windows[w].from, windows[w].to)...)
			}
		}
		return parts
	}
	truth, found := byWindow(pred.truth), byWindow(pred.found)
	for i, w := range windows {
		e := &example{prediction: index, from: w.from, to: w.to, truth: truth[i], detected: found[i]}
		if e.Agreement, e.marked = agreement(truth[i], found[i]); e.marked > 0 {
			examples = append(examples, e)
		}
	}
	return examples
}

func (p *page) chooseExamples(predictions []prediction, v dataset.Validation) error {
	rate := p.Primary.Features.Rate
	var all []*example
	for i, pred := range predictions {
		all = append(all, candidates(i, pred, exampleSamples/float64(playbackRate(rate)))...)
	}
	// Of clips with equal agreement, the one with more events comes first.
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(b.marked, a.marked) })
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(a.Agreement, b.Agreement) })
	worst := min(examplesOfAKind, len(all)/2)
	p.Worst, all = slices.Clone(all[:worst]), all[worst:]
	slices.SortStableFunc(all, func(a, b *example) int { return cmp.Compare(b.Agreement, a.Agreement) })
	p.Best = slices.Clone(all[:min(examplesOfAKind, len(all))])

	for _, e := range slices.Concat(p.Best, p.Worst) {
		pred := predictions[e.prediction]
		shown, recording := piece{pred.recording, pred.from + e.from, pred.from + e.to}, v.Recordings[pred.recording]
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
	truth := metrics.ByClass(e.truth)
	classes := slices.Sorted(maps.Keys(truth))
	for _, class := range slices.Sorted(maps.Keys(metrics.ByClass(e.detected))) {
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
	metrics.Sort(events, nil)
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

// add draws a run's detections and frame scores.
func (e *example) add(r *run, pred prediction) {
	found := metrics.ByClass(within(pred.found, e.from, e.to))
	for _, c := range e.Classes {
		l := lane{series: series{r.Name, r.Colour}, Found: e.spans(found[c.Class])}
		if class := slices.Index(pred.scores.Classes, c.Class); class >= 0 {
			l.Curve = e.curve(pred.scores.Edges, pred.scores.Values[class])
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
