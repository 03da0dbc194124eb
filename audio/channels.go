package audio

import (
	"cmp"
	"slices"
	"sync"
)

// KeepChannels, called before any reading, prepares for [Reader.Split] and [Reader.Mend]. The reader then keeps all
// channels in memory from the start of the last stretch that those were given.
func (r *Reader) KeepChannels() {
	if r.Channels() > 1 && r.channel == 0 {
		r.held = new(heldFrames)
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
	if r.filter != nil {
		r.held.dropBefore(r.filter.firstTap(int64(start)))
	} else {
		r.held.dropBefore(from)
	}
	s := r.analyse(from, min(to, r.frames))
	if s == nil || !s.meanLoses() {
		return nil
	}
	if s.dropEmpty(); len(s.live) == 0 {
		return nil
	}
	return s
}

// frameAt converts a position in the samples given to one in the recording's own frames.
func (r *Reader) frameAt(position int) int64 {
	return int64(position) * int64(r.Rate()) / int64(r.rate)
}

// resampled returns what reading a channel alone would give for a stretch.
func (r *Reader) resampled(channel, start, length int) []float32 {
	const atOnce = 1 << 13 // samples, whose inputs stay in the cache
	f, samples := r.filter, make([]float32, length)
	if f == nil {
		return r.held.copyTo(samples, channel, int64(start))
	}
	share(length, min(r.cores, length/atOnce), func(first, end int) {
		b := batchPool.Get().(*batch) // for its memory
		defer b.release()
		for at := first; at < end; at += atOnce {
			from, to := int64(start+at), int64(start+min(at+atOnce, end))
			r.held.copyTo(b.resampler.inputs(f.firstTap(from), f.firstTap(to)+int64(f.taps)), channel, f.firstTap(from))
			copy(samples[at:], b.resampler.outputs(f, from, to, r.isFast))
		}
	})
	return samples
}

// share splits the numbers up to count among cores, of which the caller's is one.
func share(count, cores int, work func(first, end int)) {
	var others sync.WaitGroup
	for i := 1; i < cores; i++ {
		others.Go(func() { work(count*i/cores, count*(i+1)/cores) })
	}
	work(0, count/max(cores, 1))
	others.Wait()
}

// heldFrames are the latest frames of a recording, at its own rate and in the memory that they were decoded into.
type heldFrames struct{ blocks []*planes }

func (h *heldFrames) add(p *planes) { h.blocks = append(h.blocks, p) }

func (h *heldFrames) dropBefore(frame int64) {
	for h != nil && len(h.blocks) > 0 && h.blocks[0].end() <= frame {
		planesPool.Put(h.blocks[0])
		h.blocks = h.blocks[1:]
	}
}

// piece returns a channel from one frame to another, or to where the block ends that the first is in.
func (h *heldFrames) piece(channel int, from, to int64) []float32 {
	i, _ := slices.BinarySearchFunc(h.blocks, from+1, func(p *planes, end int64) int { return cmp.Compare(p.end(), end) })
	if i == len(h.blocks) {
		return nil
	}
	p := h.blocks[i]
	return p.channels[channel][from-p.first : min(to, p.end())-p.first]
}

// copyTo fills dst with a channel from a frame on, and returns it. Silence surrounds the recording.
func (h *heldFrames) copyTo(dst []float32, channel int, from int64) []float32 {
	clear(dst[:min(max(-from, 0), int64(len(dst)))])
	for at, to := max(from, 0), from+int64(len(dst)); at < to; {
		n := copy(dst[at-from:], h.piece(channel, at, to))
		if n == 0 {
			clear(dst[at-from:])
			break
		}
		at += int64(n)
	}
	return dst
}
