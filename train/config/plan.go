package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/wording"
)

// The settings that a plan chooses.
var (
	hearingKeys = []string{"features.rate", "features.mel_corner", "features.hop", "features.window", "clip_seconds"}
	plannedKeys = append([]string{"model", "batch", "steps", "dropout", "validate_every", "by_class", "event_share", "optimiser.labels_first", "fit_filters", "soft_edges", "shift", "network.keep_frequency", "strong_view.rate", "weak_view.rate", "reuse", "method", "optimiser.learning_rate"}, hearingKeys...)
)

// NeedsPlan reports whether some settings are left open.
func (c Config) NeedsPlan() bool { return len(c.open) > 0 }

func (c Config) isOpen(key string) bool { return slices.Contains(c.open, key) }

// give looks up a setting that is about to be set, and takes it and those that it decides out of the plan.
func (c *Config) give(key string) (setting, error) {
	s, err := c.lookUp(key)
	decided := map[string][]string{
		InitKey: append([]string{"model", "network.keep_frequency"}, hearingKeys...), PretrainedKey: {"model"}, "epochs": {"steps"},
		// These count samples, so whoever gives them has a rate in mind.
		"features.hop": {"features.rate", "features.window"}, "features.window": {"features.rate"},
	}[s.key]
	c.open = slices.DeleteFunc(slices.Clone(c.open), func(open string) bool { return open == s.key || slices.Contains(decided, open) })
	return s, err
}

// Resume gives the open settings the values that a run began with, from its [Config.Identity].
func (c Config) Resume(identity map[string]string) (_ Config, err error) {
	c.resumeBackbone(identity)
	for _, key := range c.open {
		err = cmp.Or(err, c.Set(key, strings.Trim(identity[key], `"`)))
	}
	return c, err
}

// A Choice is what a plan chose, and why.
type Choice struct{ Settings, Reason string }

func (c Choice) String() string { return c.Settings + ": " + c.Reason }

// Plan chooses the open settings from the classes of the data and the kind of device.
func (c Config) Plan(classes []dataset.Profile, onGPU bool) (Config, []Choice, error) {
	p := planner{Config: c, classes: classes}
	frameSeconds, reason := p.frame()
	p.planBackbone(onGPU, frameSeconds, reason)
	p.chooseSize(onGPU)
	p.chooseRate(frameSeconds == 0)
	p.chooseFrames(frameSeconds, reason, onGPU)
	p.protectPitch()
	p.keepFrequency()
	p.choose("so that rare classes are learnt", "by_class", 0.5, "event_share", 0.05)
	p.protectRareClasses()
	p.choose("so that events keep their length", "soft_edges", true, "fit_filters", true)
	p.choose("so that each clip is heard in many ways", "shift", true)
	p.open = nil
	return p.Config, p.choices, cmp.Or(p.err, p.Validate())
}

type planner struct {
	Config
	classes []dataset.Profile
	choices []Choice
	err     error
}

// choose takes pairs of a key and a value, and sets those that are open.
func (p *planner) choose(reason string, pairs ...any) {
	var chosen []string
	for pair := range slices.Chunk(pairs, 2) {
		if key, value := pair[0].(string), asText(pair[1]); p.isOpen(key) {
			p.err, chosen = cmp.Or(p.err, p.Set(key, value)), append(chosen, key+"="+value)
		}
	}
	if chosen != nil {
		p.choices = append(p.choices, Choice{strings.Join(chosen, " "), reason})
	}
}

// over returns a quantile of a figure over the classes that have it.
func (p *planner) over(share float64, figure func(dataset.Profile) float64) float64 {
	values := make([]float64, len(p.classes))
	for i, class := range p.classes {
		values[i] = figure(class)
	}
	return dataset.Quantile(values, share)
}

func (p *planner) events() (total int) {
	for _, class := range p.classes {
		total += class.Events
	}
	return total
}

// chooseSize gives a step for each labelled event, within what the device does in reasonable time.
func (p *planner) chooseSize(onGPU bool) {
	events := p.events()
	labels := wording.Count(events, "label")
	if onGPU {
		p.choose("a GPU has time for the full network, on "+labels, "model", "efficrnn", "steps", min(max(events, 8000), 36_000), "validate_every", 10)
		return
	}
	batch := "8,2,8"
	if hasTimes := p.over(1, func(c dataset.Profile) float64 { return c.Seconds }) > 0; !hasTimes {
		batch = "8,8,8" // the clip labels are all that there is to learn from
	}
	p.choose("a few minutes on a CPU, on "+labels, "model", "efficrnn-tiny", "batch", batch, "steps", min(max(events, 3000), 10_000), "dropout", 0.2, "validate_every", 10)
}

// The paper's features, which the plan keeps for sounds like DESED's.
const paperRate, paperFrameSeconds, hopsInClip = 16000, 0.064, 625

// frame returns the seconds that one score should cover, or 0 if the paper's are fine enough.
func (p *planner) frame() (seconds float64, reason string) {
	const framesInEvent, framesInGap, mostFramesInEvent, fewestPaperFrames = 4, 2, 100, 3
	length := func(c dataset.Profile) float64 { return c.Seconds }
	short, gap := p.over(0, func(c dataset.Profile) float64 { return c.ShortSeconds }), p.over(0, func(c dataset.Profile) float64 { return c.GapSeconds })
	seconds = paperFrameSeconds
	if short > 0 && p.over(0, length) < fewestPaperFrames*paperFrameSeconds {
		seconds, reason = short/framesInEvent, "events as short as "+milliseconds(short)
	}
	if gap > 0 && gap/framesInGap < seconds {
		seconds, reason = gap/framesInGap, "events only "+milliseconds(gap)+" apart"
	}
	if seconds = max(seconds, p.over(1, length)/mostFramesInEvent); seconds >= paperFrameSeconds {
		return 0, "the paper's frames are fine enough"
	}
	return seconds, reason
}

func milliseconds(seconds float64) string { return fmt.Sprintf("%.3g ms", 1000*seconds) }

// chooseRate takes the lowest of 1, 2, 4, … kHz that leaves room above the classes, up to the recordings' own.
func (p *planner) chooseRate(hasPaperFrames bool) {
	const room = 1.25
	low, high := p.over(1, func(c dataset.Profile) float64 { return c.LowHz }), p.over(1, func(c dataset.Profile) float64 { return c.HighHz })
	own := p.over(1, func(c dataset.Profile) float64 { return float64(c.Rate) })
	high = cmp.Or(high, own/2, paperRate/2)
	rate := 1000.0
	for rate < 2*room*high {
		rate *= 2
	}
	reason := fmt.Sprintf("the events stand out below about %.0f Hz", high)
	if rate = max(min(rate, cmp.Or(own, paperRate)), 1000); hasPaperFrames && rate >= paperRate/2 && low < paperRate/2 {
		rate, reason = paperRate, "the paper's rate hears every class"
	}
	for rate*p.ClipSeconds < graph.MaxWindow { // a given clip has to hold the longest window
		rate *= 2
	}
	if p.isOpen("features.rate") { // the corner moves with it, so that the bands are spaced alike at any rate
		p.choose(reason, "features.rate", int(rate), "features.mel_corner", cornerAt(rate))
	}
}

// protectPitch stops the draws of the sampling rate, which move a sound's pitch, if that may turn one class into another.
func (p *planner) protectPitch() {
	const narrowBand = 1.8 // as a ratio of frequencies
	i := slices.IndexFunc(p.classes, func(c dataset.Profile) bool { return c.HighHz < narrowBand*c.LowHz })
	if i >= 0 && len(p.classes) > 1 {
		p.choose(fmt.Sprintf("%q has a narrow band, so its pitch must stay", p.classes[i].Class), "strong_view.rate", false, "weak_view.rate", false)
	}
}

// protectRareClasses holds back the unlabelled audio where its commonest class would swamp the others. Elsewhere that
// audio helps most from the start.
func (p *planner) protectRareClasses() {
	events := func(c dataset.Profile) float64 { return float64(c.Events) }
	if fewest, most := p.over(0, events), p.over(1, events); 2*fewest < most && !p.hasBackbone() {
		p.choose(fmt.Sprintf("a class has %.0f labels and another only %.0f", most, fewest), "optimiser.labels_first", true)
	}
}

// keepFrequency lets the network know a sound's pitch, if it is of a kind and size that can.
func (p *planner) keepFrequency() {
	keeping := p.Config
	if keeping.Network.KeepsFrequency = true; keeping.validateNetwork() == nil {
		p.choose("so that sounds can be told by pitch", "network.keep_frequency", true)
	}
}

// cornerAt is 0, the mel scale's own, at the paper's rate.
func cornerAt(rate float64) int {
	if rate == paperRate {
		return 0
	}
	return int(math.Round(features.SpeechCorner * rate / paperRate))
}

// chooseFrames keeps the paper's number of frames in a clip, so that a step costs the same for any data.
func (p *planner) chooseFrames(frameSeconds float64, reason string, onGPU bool) {
	const hopsInWindow = 3 // the paper's 8 blur clicks and edges, and take longer
	spec := p.Spec()
	rate, hop := float64(spec.Features.Rate), spec.Features.Hop
	if frameSeconds == 0 && rate == paperRate {
		if !onGPU {
			p.choose("a short window keeps edges sharp", "features.window", hopsInWindow*hop)
		}
		return
	}
	if p.isOpen("features.hop") {
		samples := cmp.Or(frameSeconds, paperFrameSeconds) * rate / float64(spec.Design.Encoder.TimeStride())
		hop = roundHop(min(max(samples, features.MinHop), graph.MaxWindow/8))
	}
	window, clip := max(hopsInWindow*hop, graph.MinWindow), max(hopsInClip*hop, graph.MaxWindow)
	p.choose(reason, "features.window", window, "features.hop", hop, "clip_seconds", min(math.Ceil(1e4*float64(clip)/rate)/1e4, 60))
}

// roundHop rounds to 4, 6, 8, 12, 16, …, so that a window does not just miss a smaller FFT.
func roundHop(samples float64) int {
	unit := math.Exp2(math.Floor(math.Log2(samples)) - 1)
	return int(unit * math.Round(samples/unit))
}
