// Package metrics scores sound event detectors and turns their frame scores into events.
package metrics
