package audio

import (
	"slices"
	"sync"
)

// KeepChannels, called before any reading, prepares for [Reader.Split] and [Reader.Mend]. The reader then keeps all
// channels in memory from the start of the last stretch that those were given.
func (r *Reader) KeepChannels() {
	if r.Channels() > 1 && r.channel == 0 {
		r.held = heldPool.Get().(*heldFrames)
		*r.held = heldFrames{channels: r.Channels(), samples: r.held.samples[:0]}
	}
}

// Split returns each channel of a stretch that has been read, if the mean of the channels loses a sound that one of them
// holds. Otherwise it returns nil. The stretch is length samples from the position start, which must never go back.
// Channels that are dead or only hiss are left out. The result depends on the stretch's audio alone.
func (r *Reader) Split(start, length int) (channels [][]float32) {
	if s := r.lossyStretch(start, length); s != nil {
		for _, c := range s.live {
			channels = append(channels, r.resampled(c.number, start, length))
		}
	}
	return channels
}

// Mend is [Reader.Split] for those who need one signal. It replaces the samples that were read from the position start by
// the channel, or the weighted sum, that loses least. It reports whether it did.
func (r *Reader) Mend(samples []float32, start int) bool {
	s := r.lossyStretch(start, len(samples))
	if s == nil {
		return false
	}
	weights := s.bestWeights()
	if weights == nil {
		return false
	}
	clear(samples)
	for number, weight := range weights {
		if weight != 0 {
			for i, sample := range r.resampled(number, start, len(samples)) {
				samples[i] += weight * sample
			}
		}
	}
	return true
}

// ReadMended is [Reader.Read], followed by [Reader.Mend] on what was read.
func (r *Reader) ReadMended(dst []float32) (int, error) {
	n, err := r.Read(dst)
	if n > 0 {
		r.Mend(dst[:n], r.given-n)
	}
	return n, err
}

// lossyStretch returns nil if the mean will do.
func (r *Reader) lossyStretch(start, length int) *stretch {
	if r.held == nil {
		return nil
	}
	from, to := r.frameAt(start), r.frameAt(start+length)
	r.held.needed = from
	if r.resampler != nil {
		r.held.needed -= r.resampler.history()
	}
	s := analyse(r.held.between(from, to), r.Channels(), r.Rate(), r.rate)
	if s == nil || !s.meanLoses() {
		return nil
	}
	if s.dropEmpty(); len(s.live) == 0 {
		return nil
	}
	return s
}

// frameAt converts a position in the samples given to one in the recording's own frames.
func (r *Reader) frameAt(position int) int { return position * r.Rate() / r.rate }

// resampled returns what reading a channel alone would give for a stretch.
func (r *Reader) resampled(channel, start, length int) []float32 {
	from, to := r.frameAt(start), r.frameAt(start+length)
	if r.resampler != nil {
		from -= r.resampler.history()
		to += r.resampler.taps
	}
	own := make([]float32, to-from) // silence surrounds the recording
	frames := r.held.between(max(from, 0), to)
	pick(own[max(-from, 0):][:len(frames)/r.Channels()], frames, r.Channels(), channel)
	if r.resampler == nil {
		return own
	}
	f := r.resampler.filter
	return (&resampler{filter: f, in: own, phase: start * f.down % f.up}).push(nil)[:length]
}

// heldFrames are the latest frames of a recording, interleaved and at its own rate.
type heldFrames struct {
	channels      int
	samples       []float32
	first, needed int // the positions of the first frame, and of the first that may still be asked for
}

var heldPool = sync.Pool{New: func() any { return new(heldFrames) }}

func (h *heldFrames) add(block []float32) {
	if spare := min(h.needed-h.first, len(h.samples)/h.channels); spare > 0 {
		h.samples, h.first = append(h.samples[:0], h.samples[spare*h.channels:]...), h.first+spare
	}
	if len(h.samples)+len(block) > cap(h.samples) {
		h.samples = slices.Grow(h.samples, len(h.samples)+len(block)) // doubling copies less than append would
	}
	h.samples = append(h.samples, block...)
}

// between leaves out the frames past the recording's end.
func (h *heldFrames) between(from, to int) []float32 {
	at := func(frame int) int { return min((frame-h.first)*h.channels, len(h.samples)) }
	return h.samples[at(from):at(to)]
}
