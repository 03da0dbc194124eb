package render

import (
	"fmt"
	"io"

	"golang.org/x/text/width"

	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/picture/plot"
)

// The layout of one panel, in pixels.
const (
	plotLeft, plotTop     = 64.0, 60.0
	plotWidth, plotHeight = 480.0, 320.0
	legendLeft            = plotLeft + plotWidth + 24
	panelWidth            = legendLeft + 290
	panelHeight           = plotTop + plotHeight + 60
	legendRow             = 20.0
	longestName           = 27
)

// PSDROCStart is how every picture of [PSDROC] begins.
var PSDROCStart = fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%g" `, panelWidth)

// PSDROC draws an SVG picture with one panel for each scenario: the classes' curves, and the effective curve whose
// area is the PSDS. Of many classes, the weakest are named.
func PSDROC(w io.Writer, r *metrics.Report) error {
	var p page
	height := panelHeight * float64(len(r.PSDS))
	fmt.Fprintf(&p, PSDROCStart+`height="%[2]g" viewBox="0 0 %[1]g %[2]g" font-family="sans-serif" font-size="13" color="#111">`+"\n", panelWidth, height)
	fmt.Fprintf(&p, `<rect width="%g" height="%g" fill="white"/>`+"\n", panelWidth, height)
	for i, psds := range r.PSDS {
		fmt.Fprintf(&p, `<g transform="translate(0 %g)">`+"\n", panelHeight*float64(i))
		p.heading(psds, r.Coverage)
		roc := plot.ROC(psds, r.Classes, decimal)
		p.WriteString(roc.Draw(plot.Frame{Left: plotLeft, Top: plotTop, Width: plotWidth, Height: plotHeight}))
		p.legend(roc.Lines)
		p.WriteString("</g>\n")
	}
	p.WriteString("</svg>\n")
	return p.writeTo(w)
}

func (p *page) heading(psds metrics.PSDS, coverage metrics.Coverage) {
	s := psds.Scenario
	p.WriteString(plot.Text(plotLeft, 26, `font-size="16" font-weight="bold"`, s.Name+" = "+decimal(psds.Value)))
	p.WriteString(plot.Text(plotLeft, 46, `color="#555"`,
		fmt.Sprintf("DTC %g, GTC %g, CTTC %g, α CT %g, α ST %g; %s", s.DTC, s.GTC, s.CTTC, s.AlphaCT, s.AlphaST, clipsOf(coverage))))
}

func (p *page) legend(lines []plot.Line) {
	for row, line := range lines {
		if y := plotTop + 8 + legendRow*float64(row); line.Name != "" {
			p.WriteString(line.Stroke(fmt.Sprintf("M%g %gh20", legendLeft, y-4)))
			p.WriteString(plot.Text(legendLeft+28, y, "", shortened(line.Name)))
			p.WriteString(plot.Text(panelWidth-12, y, `text-anchor="end"`, line.Value))
		}
	}
}

// shortened fits a name into the legend, where an East Asian letter takes the room of two.
func shortened(name string) string {
	room := longestName
	for at, letter := range name {
		room--
		if width.LookupRune(letter).Kind() == width.EastAsianWide {
			room--
		}
		if room < 0 {
			return name[:at] + "…"
		}
	}
	return name
}
