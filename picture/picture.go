// Package picture draws a recording's spectrogram above its events.
package picture

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"

	"github.com/resct/resct-gpu/metrics"
)

// The layout, in pixels.
const (
	plotLeft, plotTop     = 190, 40
	plotWidth, plotHeight = 1200, 280
	marginRight           = 40
	laneHeight            = 22
	axisHeight            = 52
	gap                   = 8
	tickLength            = 4
)

const maxLanes = 30

// The colours of Okabe and Ito, which the colour-blind tell apart, without their yellow.
var laneColours = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {60, 60, 60, 255},
}

// A lane is one row of events.
type lane struct {
	Label  string
	Class  int // chooses the colour, and is shown in place of a label that the typeface lacks letters for
	Events []metrics.Event
}

// PNGStart is how every PNG file begins.
const PNGStart = "\x89PNG\r\n\x1a\n"

// WritePNG draws the whole recording at one width, with a lane for each class that has events, or for the commonest.
func WritePNG(out io.Writer, title string, s *Spectrogram, classes []string, events []metrics.Event) error {
	lanes, summary := lanesOf(classes, events)
	bottom := plotTop + plotHeight + gap + len(lanes)*laneHeight
	c := newCanvas(plotLeft+plotWidth+marginRight, bottom+axisHeight)
	c.write(summary, plotLeft+plotWidth, plotTop/2, right)
	c.write(c.shorten(title, plotWidth-c.measure(summary)-2*gap), plotLeft, plotTop/2, left)
	draw.Draw(c.RGBA, image.Rect(plotLeft, plotTop, plotLeft+plotWidth, bottom), s.Image(plotWidth, plotHeight), image.Point{}, draw.Src)
	c.frequencyAxis(s)
	laneTop := func(i int) int { return plotTop + plotHeight + gap + i*laneHeight }
	for i := 0; i < len(lanes); i += 2 {
		c.fill(plotLeft, laneTop(i), plotWidth, laneHeight, faint)
	}
	c.timeAxis(s.seconds(), laneTop(0), bottom)
	for i, lane := range lanes {
		c.lane(lane, s.seconds(), laneTop(i))
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(out, c.RGBA)
}

// lanesOf returns a lane for each class that has events, or for the commonest if they are too many.
func lanesOf(classes []string, events []metrics.Event) (lanes []lane, summary string) {
	byLabel := metrics.ByClass(events)
	for class, label := range classes {
		if byLabel[label] != nil {
			lanes = append(lanes, lane{label, class, byLabel[label]})
		}
	}
	summary = fmt.Sprintf("Events: %d", len(events))
	if len(lanes) <= maxLanes {
		return lanes, summary
	}
	slices.SortStableFunc(lanes, func(a, b lane) int { return cmp.Compare(len(b.Events), len(a.Events)) })
	return lanes[:maxLanes], fmt.Sprintf("%s, of %d classes; the %d commonest are shown", summary, len(lanes), maxLanes)
}

// lane shades each pixel by how much of its time has events, but so dark that even the shortest event is visible.
func (c canvas) lane(lane lane, seconds float64, top int) {
	const lightest, inset = 0.4, 3
	if !canWrite(lane.Label) {
		lane.Label = fmt.Sprintf("class %d", lane.Class+1)
	}
	c.write(c.shorten(lane.Label, plotLeft-2*gap), plotLeft-gap, top+laneHeight/2, right)
	var covered [plotWidth]float64
	for _, e := range lane.Events {
		from, to := e.Onset/seconds*plotWidth, min(e.Offset/seconds, 1)*plotWidth
		for x := math.Floor(from); x < to; x++ {
			covered[int(x)] += min(to, x+1) - max(from, x)
		}
	}
	colour := laneColours[lane.Class%len(laneColours)]
	for x, share := range covered {
		if share > 0 {
			c.fill(plotLeft+x, top+inset, 1, laneHeight-2*inset, blend(paper, colour, lightest+(1-lightest)*min(share, 1)))
		}
	}
}

func (c canvas) frequencyAxis(s *Spectrogram) {
	c.write("Frequency (kHz)", 2*gap, plotTop+plotHeight/2, left)
	for _, tick := range s.FrequencyTicks(float64(textSize+gap) / plotHeight) {
		y := plotTop + int(math.Round((1-tick.At)*(plotHeight-1)))
		c.fill(plotLeft-tickLength, y, tickLength, 1, ink)
		c.write(tick.Label, plotLeft-gap, y, right)
	}
}

func (c canvas) timeAxis(seconds float64, top, bottom int) {
	const mostTicks = 15
	ticks, unit := TimeTicks(seconds, mostTicks)
	c.fill(plotLeft, bottom, plotWidth, 1, ink)
	c.write("Time ("+unit+")", plotLeft+plotWidth/2, bottom+axisHeight-textSize, centred)
	for _, tick := range ticks {
		x := plotLeft + min(int(tick.At*plotWidth), plotWidth-1)
		c.fill(x, top, 1, bottom-top, grid)
		c.fill(x, bottom, 1, tickLength+1, ink)
		c.write(tick.Label, x, bottom+tickLength+textSize*3/4, centred)
	}
}
