package metrics

import (
	"cmp"
	"slices"
)

// frameMedian filters over an odd number of frames. The ends are mirrored: c b a | a b c.
func frameMedian(t track, length int) track {
	n, half := len(t.values), length/2
	if n == 0 {
		return t
	}
	padded := make([]float64, n+length)
	copy(padded[half:], t.values)
	mirrored := func(i int) float64 {
		i = (i%(2*n) + 2*n) % (2 * n)
		return t.values[min(i, 2*n-1-i)]
	}
	for i := range half {
		padded[i], padded[half+n+i] = mirrored(i-half), mirrored(n+i)
	}

	window := slices.Clone(padded[:length])
	slices.Sort(window)
	for i := range n {
		leaving, entering := padded[i], padded[i+length]
		padded[i] = window[half]
		at := slices.Index(window, leaving)
		for ; at > 0 && window[at-1] > entering; at-- {
			window[at] = window[at-1]
		}
		for ; at < length-1 && window[at+1] < entering; at++ {
			window[at] = window[at+1]
		}
		window[at] = entering
	}
	return track{t.edges, padded[:n]}
}

// timeMedian gives, at each time, the lowest value that the score stays at or under for half of the surrounding
// window. The score counts as -Inf outside the track.
func timeMedian(t track, half micros) track {
	now := t.edges[0]
	out := track{edges: []micros{now}}
	window := dwellTimes{{never, 2 * half}}
	tail, head := cursor{track: t, outside: never}, cursor{track: t, outside: never}
	for now -= half; now < t.end(); {
		leaving, leavingEnd := tail.at(now - half)
		entering, enteringEnd := head.at(now + half)
		step := min(leavingEnd+half, enteringEnd-half, t.end()) - now
		median, lasts := window.median(half, leaving, entering)
		step = min(step, lasts)
		window.add(entering, step)
		window.add(leaving, -step)
		now += step
		out.extend(now, median)
	}
	return out
}

// dwellTimes lists, by rising score, how long the score has each value within a window.
type dwellTimes []dwell

type dwell struct {
	value float64
	time  micros
}

func (d *dwellTimes) add(value float64, time micros) {
	i, found := slices.BinarySearchFunc(*d, value, func(e dwell, v float64) int { return cmp.Compare(e.value, v) })
	if !found {
		*d = slices.Insert(*d, i, dwell{value: value})
	}
	if (*d)[i].time += time; (*d)[i].time == 0 {
		*d = slices.Delete(*d, i, i+1)
	}
}

// median returns the median while one value leaves the window and another enters, and how long it holds at least.
func (d dwellTimes) median(half micros, leaving, entering float64) (value float64, lasts micros) {
	i, atOrBelow := 0, d[0].time
	for atOrBelow < half {
		i++
		atOrBelow += d[i].time
	}
	if value = d[i].value; atOrBelow == half && leaving <= value && entering > value {
		if value = d[i+1].value; entering < value {
			return entering, endOfTime
		}
		i++
		atOrBelow += d[i].time
	}
	switch {
	case leaving <= value && entering > value:
		return value, atOrBelow - half
	case entering < value && leaving >= value:
		return value, half - (atOrBelow - d[i].time)
	}
	return value, endOfTime
}

// cursor reads a track at rising times.
type cursor struct {
	track
	outside float64 // the score before and after the track
	passed  int     // edges at or before the last time read
}

const endOfTime micros = 1 << 60 // a live stream may run far past MaxSeconds

// at returns the score from the given time on, and when it next may change.
func (c *cursor) at(time micros) (value float64, until micros) {
	for c.passed < len(c.edges) && c.edges[c.passed] <= time {
		c.passed++
	}
	switch c.passed {
	case len(c.edges):
		return c.outside, endOfTime
	case 0:
		return c.outside, c.edges[0]
	}
	return c.values[c.passed-1], c.edges[c.passed]
}
