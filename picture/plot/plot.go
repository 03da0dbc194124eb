// Package plot draws line charts as SVG. Text and grid take the current colour, so a chart suits light and dark pages.
package plot

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Colours can be told apart on a white page and on a black one.
var Colours = []string{"#3f83d2", "#f28e2b", "#2fa36b", "#e15759", "#a772d0", "#c9a800", "#17becf", "#f07fb8", "#9c755f", "#8cb82e", "#6a5cf0", "#7f8c99"}

// A Plot has its lines in the order of a legend. The first is drawn on top.
type Plot struct {
	X, Y  Axis
	Lines []Line
}

// A Point is in the units of the axes.
type Point struct{ X, Y float64 }

// A Line has its points from left to right.
type Line struct {
	Name, Value string // for a legend, which leaves out a line without a name
	Colour      string
	Width       float64 // in pixels
	Stairs      bool    // each point's height holds until the next
	Filled      bool
	Points      []Point
}

// A Frame is where the lines go, in pixels. Ticks and labels lie left of it and below.
type Frame struct{ Left, Top, Width, Height float64 }

// The room that ticks and labels need, in pixels.
const MarginLeft, MarginBottom = 58, 42

// Draw returns the elements of the axes and the lines.
func (p Plot) Draw(f Frame) string {
	var right, top float64
	for _, l := range p.Lines {
		for _, point := range l.Points {
			right, top = max(right, point.X), max(top, point.Y)
		}
	}
	p.X.To, p.Y.To = cmp.Or(p.X.To, right, 1), cmp.Or(p.Y.To, p.Y.roundUp(top))
	d := drawing{Plot: p, Frame: f}
	d.axes()
	for _, l := range slices.Backward(p.Lines) {
		d.line(l)
	}
	return d.String()
}

type drawing struct {
	Plot
	Frame
	strings.Builder
}

func (d *drawing) place(p Point) Point {
	return Point{d.Left + d.Width*d.X.share(p.X), d.Top + d.Height*(1-d.Y.share(p.Y))}
}

func (d *drawing) axes() {
	const grid = `<path stroke="currentColor" stroke-opacity="0.14" d="M%.1f %.1f%s%g"/>`
	bottom := d.Top + d.Height
	for _, value := range d.X.ticks() {
		x := d.place(Point{X: value}).X
		fmt.Fprintf(d, grid, x, d.Top, "v", d.Height)
		d.WriteString(Text(x, bottom+17, `text-anchor="middle"`, tickLabel(value)))
	}
	for _, value := range d.Y.ticks() {
		y := d.place(Point{Y: value}).Y
		fmt.Fprintf(d, grid, d.Left, y, "h", d.Width)
		d.WriteString(Text(d.Left-7, y+4, `text-anchor="end"`, tickLabel(value)))
	}
	d.WriteString(Text(d.Left+d.Width/2, bottom+MarginBottom-5, `text-anchor="middle"`, d.X.Label))
	d.WriteString(Text(-d.Top-d.Height/2, d.Left-MarginLeft+12, `text-anchor="middle" transform="rotate(-90)"`, d.Y.Label))
}

func (d *drawing) line(l Line) {
	const finest, dottedUpTo = 0.7, 12 // pixels, points
	if len(l.Points) == 0 {
		return
	}
	var path, dots strings.Builder
	var pen Point
	for i, point := range l.Points {
		switch at := d.place(point); {
		case i == 0:
			fmt.Fprintf(&path, "M%.1f %.1f", at.X, at.Y)
			pen = at
		case i < len(l.Points)-1 && math.Abs(at.X-pen.X) < finest && math.Abs(at.Y-pen.Y) < finest:
		case l.Stairs:
			fmt.Fprintf(&path, "H%.1fV%.1f", at.X, at.Y)
			pen = at
		default:
			fmt.Fprintf(&path, " %.1f %.1f", at.X, at.Y)
			pen = at
		}
		if len(l.Points) <= dottedUpTo && !l.Stairs {
			fmt.Fprintf(&dots, `<circle fill="%s" cx="%.1f" cy="%.1f" r="2.5"/>`, l.Colour, pen.X, pen.Y)
		}
	}
	if l.Filled {
		fmt.Fprintf(d, `<path fill="%s" fill-opacity="0.13" d="%sV%gH%.1fZ"/>`, l.Colour, &path, d.Top+d.Height, d.place(l.Points[0]).X)
	}
	d.WriteString(l.Stroke(path.String()) + dots.String())
}

// Stroke returns a path in the line's style.
func (l Line) Stroke(path string) string {
	return fmt.Sprintf(`<path fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round" d="%s"/>`+"\n", l.Colour, l.Width, path)
}

// Text returns an element in which any text stays text.
func Text(x, y float64, attributes, text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // writing to memory cannot fail
	return fmt.Sprintf(`<text x="%.1f" y="%.1f" fill="currentColor" %s>%s</text>`+"\n", x, y, attributes, &escaped)
}
