// Package metrics scores sound event detectors and turns their frame scores into events.
//
// [EvaluateScores], [EvaluateOperatingPoints] and [EvaluateEvents] each take a [Truth] and give a [Report] with every
// figure that their input allows: PSDS; event, segment, intersection and clip F1; mpAUC and average precision.
// [Report.Bootstrap] adds confidence intervals, and [Compare] tests two systems against each other.
//
// A [PostProcessing] filters and thresholds the [Scores] of a recording, and [Tune] chooses one on labelled clips.
//
// Clips are matched by their exact names. Times are rounded to microseconds before any comparison, and references of
// one class that overlap count as one.
package metrics
