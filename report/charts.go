package report

import (
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/picture/plot"
	"github.com/resct/resct-gpu/train"
)

const lineWidth = 1.8

type chart struct {
	Title, Caption string
	plot.Plot
	IsWide bool // two fill a row, not three
}

// SVG holds none of the user's text: names are in the legend, which is HTML and so can wrap.
func (c chart) SVG() template.HTML {
	const marginRight = 14
	frame := plot.Frame{Left: plot.MarginLeft, Top: 8, Width: 268, Height: 170}
	if c.IsWide {
		frame.Width, frame.Height = 340, 200
	}
	return template.HTML(fmt.Sprintf(`<svg class="plot" role="img" aria-label="%s" viewBox="0 0 %g %g">%s</svg>`, template.HTMLEscapeString(c.Title),
		frame.Left+frame.Width+marginRight, frame.Top+frame.Height+plot.MarginBottom, c.Draw(frame)))
}

// A quantity is something that a run logs.
type quantity struct {
	name string
	in   func(train.Record) (value float64, logged bool)
}

func (q quantity) line(r *run, name, colour string) plot.Line {
	line := plot.Line{Name: name, Colour: colour, Width: lineWidth}
	for _, record := range r.Records {
		if value, logged := q.in(record); logged {
			line.Points, line.Value = append(line.Points, plot.Point{X: float64(record.Step), Y: value}), decimal(value)
		}
	}
	return line
}

func validated(name string, value func(*train.Scores) float64) quantity {
	return quantity{name, func(r train.Record) (float64, bool) {
		if r.Validation == nil {
			return 0, false
		}
		score := value(r.Validation)
		return score, !math.IsNaN(score)
	}}
}

func (p *page) lossTerms() (terms []quantity) {
	const first = "supervised"
	names := map[string]float32{}
	for _, r := range p.Runs {
		if len(r.Records) > 0 {
			maps.Copy(names, r.Records[0].Losses)
		}
	}
	delete(names, first)
	for _, name := range append([]string{first}, slices.Sorted(maps.Keys(names))...) {
		terms = append(terms, quantity{strings.ReplaceAll(name, "_", " "), func(r train.Record) (float64, bool) {
			value, logged := r.Losses[name]
			return float64(value), logged
		}})
	}
	return terms
}

// curves gives one run a chart for each group of quantities, and several runs a chart for each quantity.
func (p *page) curves() (charts []chart) {
	var scores []quantity
	for _, m := range p.measures() {
		scores = append(scores, validated(m.Title, m.logged))
	}
	add := func(title, caption, axis string, lines []plot.Line) {
		if lines = slices.DeleteFunc(lines, func(l plot.Line) bool { return l.Points == nil }); len(lines) > 0 {
			if len(lines[0].Points) == 1 {
				caption += " Logged only once."
			}
			charts = append(charts, chart{Title: title, Caption: caption, Plot: plot.Plot{X: plot.Axis{Label: "Step"}, Y: plot.Axis{Label: axis}, Lines: lines}})
		}
	}
	for _, group := range []struct {
		title, caption, axis string
		quantities           []quantity
	}{
		{"Validation scores", "Higher is better.", "Score", scores},
		{"Validation loss", "A lasting rise means overfitting.", "Cross entropy", []quantity{
			validated("frames", func(s *train.Scores) float64 { return s.Loss }),
		}},
		{"Training loss", "Each term without its weight.", "Loss", p.lossTerms()},
	} {
		var together []plot.Line
		for i, q := range group.quantities {
			together = append(together, q.line(p.Runs[0], q.name, plot.Colours[i%len(plot.Colours)]))
			if p.Several() {
				add(group.title+": "+q.name, group.caption, group.axis, eachRun(p.Runs, func(r *run) plot.Line { return q.line(r, r.Name, r.Colour) }))
			}
		}
		if !p.Several() {
			add(group.title, group.caption, group.axis, together)
		}
	}
	return charts
}

func eachRun[T any](runs []*run, of func(*run) T) (all []T) {
	for _, r := range runs {
		all = append(all, of(r))
	}
	return all
}

// rocCharts shows one run's classes, or the effective curves of several runs.
func rocCharts(runs []*run) (charts []chart) {
	for i, scored := range runs[0].scores.PSDS {
		c := chart{Title: psds[i].Title, Caption: psds[i].Meaning + ".", Plot: plot.ROC(scored, runs[0].scores.Classes, decimal), IsWide: true}
		if len(runs) > 1 {
			c.Lines = eachRun(runs, func(r *run) plot.Line {
				line := plot.ROC(r.scores.PSDS[i], r.scores.Classes, decimal).Lines[0]
				line.Name, line.Colour, line.Width, line.Filled = r.Name, r.Colour, lineWidth, false
				return line
			})
		}
		charts = append(charts, c)
	}
	return charts
}
