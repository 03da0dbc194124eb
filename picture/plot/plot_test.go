package plot

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAFittedAxisHoldsItsValuesAndHasFewTicks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		highest := math.Pow(10, rapid.Float64Range(-6, 10).Draw(t, "exponent"))
		a := Axis{Counts: rapid.Bool().Draw(t, "counts")}
		a.To = a.roundUp(highest)
		ticks := a.ticks()
		if !(a.To >= highest*(1-1e-9)) || len(ticks) < 2 || len(ticks) > divisions+2 || !(a.share(ticks[len(ticks)-1]) <= 1+1e-9) || a.share(0) != 0 {
			t.Fatalf("%g gives an axis to %g with ticks %v", highest, a.To, ticks)
		}
	})
}

func TestPointsLieWhereTheAxesSay(t *testing.T) {
	p := Plot{X: Axis{Label: "a < b", From: 0.9, To: 1}, Y: Axis{Counts: true}, Lines: []Line{
		{Colour: "red", Stairs: true, Points: []Point{{0.9, 0}, {0.95, 1000}, {0.9501, 1000}, {1, 1000}}},
	}}
	var picture struct {
		Labels []string `xml:"text"`
	}
	svg := p.Draw(Frame{Left: 10, Top: 20, Width: 100, Height: 50})
	if err := xml.Unmarshal([]byte("<svg>"+svg+"</svg>"), &picture); err != nil {
		t.Fatal(err)
	}
	if want := []string{"0.9", "0.92", "0.94", "0.96", "0.98", "1", "1", "10", "100", "1k", "a < b", ""}; !slices.Equal(picture.Labels, want) {
		t.Errorf("the labels are %q", picture.Labels)
	}
	if !strings.Contains(svg, `d="M10.0 70.0H60.0V20.0H110.0V20.0"`) {
		t.Errorf("the line is wrong in %s", svg)
	}
}
