package render

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/resct/resct-gpu/metrics"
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

// palette has the colours of the classes that are named. The rest are grey.
var palette = []string{"#4e79a7", "#f28e2b", "#e15759", "#76b7b2", "#59a14f", "#d4b106", "#b07aa1", "#ff9da7", "#9c755f", "#17becf", "#8a2be2", "#808000"}

const (
	overallStyle = `stroke="#111" stroke-width="2.5"`
	unnamedStyle = `stroke="#ccc" stroke-width="1"`
)

// PSDROC draws an SVG picture with one panel for each scenario: the classes' curves, and the effective curve whose
// area is the PSDS. Of many classes, the weakest are named.
func PSDROC(w io.Writer, r *metrics.Report) error {
	var p page
	height := panelHeight * float64(len(r.PSDS))
	fmt.Fprintf(&p, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g" font-family="sans-serif" font-size="13">`+"\n", panelWidth, height)
	fmt.Fprintf(&p, `<rect width="%g" height="%g" fill="white"/>`+"\n", panelWidth, height)
	for i, psds := range r.PSDS {
		fmt.Fprintf(&p, `<g transform="translate(0 %g)">`+"\n", panelHeight*float64(i))
		p.axes(psds, r.Coverage)
		p.curves(psds, r.Classes)
		p.WriteString("</g>\n")
	}
	p.WriteString("</svg>\n")
	return p.writeTo(w)
}

func (p *page) label(x, y float64, attributes, text string) {
	fmt.Fprintf(p, `<text x="%g" y="%g" %s>`, x, y, attributes)
	_ = xml.EscapeText(p, []byte(text)) // writing to memory cannot fail
	p.WriteString("</text>\n")
}

func (p *page) line(style, path string) {
	fmt.Fprintf(p, `<path fill="none" %s d="%s"/>`+"\n", style, path)
}

func (p *page) axes(psds metrics.PSDS, coverage metrics.Coverage) {
	const divisions, bottom = 5, plotTop + plotHeight
	s := psds.Scenario
	p.label(plotLeft, 26, `font-size="16" font-weight="bold"`, s.Name+" = "+decimal(psds.Value))
	p.label(plotLeft, 46, `fill="#555"`, fmt.Sprintf("DTC %g, GTC %g, CTTC %g, α CT %g, α ST %g; %s", s.DTC, s.GTC, s.CTTC, s.AlphaCT, s.AlphaST, clipsOf(coverage)))
	for i := range divisions + 1 {
		share := float64(i) / divisions
		x, y := plotLeft+share*plotWidth, bottom-share*plotHeight
		p.line(`stroke="#e4e4e4"`, fmt.Sprintf("M%g %gV%gM%g %gH%g", x, plotTop, bottom, plotLeft, y, plotLeft+plotWidth))
		p.label(x, bottom+18, `text-anchor="middle"`, fmt.Sprintf("%.4g", share*s.MaxEFPR))
		p.label(plotLeft-8, y+4, `text-anchor="end"`, fmt.Sprintf("%.1f", share))
	}
	p.label(plotLeft+plotWidth/2, bottom+40, `text-anchor="middle"`, "Effective false positives per hour")
	p.label(-plotTop-plotHeight/2, 22, `text-anchor="middle" transform="rotate(-90)"`, "True positive rate")
}

func (p *page) curves(psds metrics.PSDS, names []string) {
	var ranked []int
	for c, curve := range psds.ClassROC {
		if curve != nil {
			ranked = append(ranked, c)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(psds.PerClass[b], psds.PerClass[a]) })
	unnamed := max(0, len(ranked)-len(palette))
	named := slices.Sorted(slices.Values(ranked[unnamed:])) // a class keeps its colour from panel to panel

	overall := staircase(psds.ROC, psds.Scenario.MaxEFPR)
	fmt.Fprintf(p, `<path fill="#111" fill-opacity="0.08" d="%sV%gZ"/>`+"\n", overall, plotTop+plotHeight)
	p.legend(0, overallStyle, "Effective", decimal(psds.Value))
	for rank, c := range ranked {
		style := unnamedStyle
		if rank >= unnamed {
			style = fmt.Sprintf(`stroke="%s" stroke-width="1.3"`, palette[slices.Index(named, c)])
			p.legend(1+rank-unnamed, style, names[c], decimal(psds.PerClass[c]))
		}
		p.line(style, staircase(psds.ClassROC[c], psds.Scenario.MaxEFPR))
	}
	if unnamed > 0 {
		p.legend(1+len(palette), unnamedStyle, fmt.Sprint(unnamed, " with higher scores"), "")
	}
	p.line(overallStyle, overall)
}

func (p *page) legend(row int, style, name, value string) {
	y := plotTop + 8 + legendRow*float64(row)
	p.line(style, fmt.Sprintf("M%g %gh20", legendLeft, y-4))
	p.label(legendLeft+28, y, "", shortened(name))
	p.label(panelWidth-12, y, `text-anchor="end"`, value)
}

// shortened fits a name into the legend, where an East Asian letter takes the room of two.
func shortened(name string) string {
	room := longestName
	for at, letter := range name {
		if room--; width.LookupRune(letter).Kind() == width.EastAsianWide {
			room--
		}
		if room < 0 {
			return name[:at] + "…"
		}
	}
	return name
}

func staircase(curve metrics.Curve, maxEFPR float64) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%g %g", plotLeft, plotTop+plotHeight)
	for _, step := range curve {
		fmt.Fprintf(&path, "H%.1fV%.1f", plotLeft+plotWidth*step.EFPR/maxEFPR, plotTop+plotHeight*(1-step.TPR))
	}
	fmt.Fprintf(&path, "H%g", plotLeft+plotWidth)
	return path.String()
}
