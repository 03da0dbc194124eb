package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// overhangSeconds is how far an event may outlast its recording. In DESED some do by 0.115 s.
const overhangSeconds = 0.5

// checkTimes refuses events that lie outside their recordings.
func (p *part) checkTimes(recordings []Recording) error {
	var problems []error
	for i, f := range p.files {
		for _, l := range f.labels {
			if end := recordings[i].Duration; l.Onset >= end || l.Offset > end+overhangSeconds {
				problems = append(problems, fmt.Errorf("%s: %s from %g to %g s does not fit in %s, which lasts %.3f s",
					p.at(l.line), l.Label, l.Onset, l.Offset, f.name, end))
			}
		}
	}
	return firstFew(problems)
}

// refuseLong reports clip-labelled recordings that span several clips. A label holds somewhere in its recording, so
// whichever clip got it might teach that the background is the class.
func (p *part) refuseLong(indices []int, recordings []Recording, options Options) error {
	if len(indices) == 0 {
		return nil
	}
	longest := slices.MaxFunc(indices, func(a, b int) int { return recordings[a].length - recordings[b].length })
	f := p.files[longest]
	return fmt.Errorf("%s: %s lasts %.1f s, so its labels do not say which clip of %g s has the sound (recordings too long for that: %d of %d): "+
		"cut them, label their events with times, or raise clip_seconds",
		p.at(f.labels[0].line), f.name, recordings[longest].Duration, float64(options.ClipSamples)/float64(options.Rate), len(indices), len(p.files))
}

// firstFew joins problems into a message that fits on a screen.
func firstFew(problems []error) error {
	const shown = 5
	if len(problems) > shown {
		problems = append(problems[:shown], fmt.Errorf("and %d more", len(problems)-shown))
	}
	return errors.Join(problems...)
}

// omissions warns of tables without labels, and once each of all rows without audio and all audio without rows.
func omissions(parts [kinds]*part) (warnings []string) {
	var missing, unlisted []string
	for _, p := range parts {
		if n := len(p.missing); n > 0 {
			missing = append(missing, fmt.Sprintf("%d of %d in %s (first %q, line %d)",
				n, n+len(p.files), p.Table, p.missing[0].name, p.missing[0].line))
		}
		if n := len(p.unlisted); n > 0 {
			unlisted = append(unlisted, fmt.Sprintf("%d not in %s (first %s)", n, p.Table, p.unlisted[0]))
		}
		if p.kind < unlabeled && len(p.files) > 0 && !p.hasLabels() {
			warnings = append(warnings, p.Table+" has no labels, so its recordings are examples of no class")
		}
	}
	if missing != nil {
		warnings = append(warnings, "labelled recordings are missing and left out: "+strings.Join(missing, "; "))
	}
	if unlisted != nil {
		warnings = append(warnings, "recordings without a row are left out (a row with the name alone says that nothing is heard): "+
			strings.Join(unlisted, "; "))
	}
	return warnings
}
