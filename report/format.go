package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/resct/resct-gpu/internal/wording"
)

func decimal(score float64) string {
	if math.IsNaN(score) {
		return "–"
	}
	return fmt.Sprintf("%.3f", score)
}

// percent writes a share as a length in CSS or SVG.
func percent(share float64) string { return fmt.Sprintf("%.4g%%", math.Round(1e4*share)/100) }

// count writes a number from 0 with commas.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func counted(n int, noun string) string { return count(n) + " " + wording.Plural(n, noun) }

func duration(seconds float64) string {
	switch {
	case seconds >= 3600:
		return fmt.Sprintf("%.1f\u00a0h", seconds/3600)
	case seconds >= 60:
		return fmt.Sprintf("%.1f\u00a0min", seconds/60)
	}
	return fmt.Sprintf("%.1f\u00a0s", seconds)
}

// clock writes a place in a recording.
func clock(seconds float64) string {
	tenths := int(math.Round(10 * seconds))
	text := fmt.Sprintf("%d:%02d:%02d.%d", tenths/36000, tenths/600%60, tenths/10%60, tenths%10)
	return strings.TrimPrefix(text, "0:")
}
