package audio

import (
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
)

// batchSamples is how many samples are decoded at a time, over all channels: few enough to stay in the processor's cache.
const batchSamples = 1 << 16

// A batch is a run of packets, and the work of decoding, mixing and resampling them. Several may be under way at once.
// Each then starts with the last packets of the one before, so that its samples are those that a single decoder would give.
type batch struct {
	packets []packet
	first   int64 // the place in the recording of its first frame
	frames  int
	warned  int   // the warnings up to its end
	err     error // why the recording ends with it

	// The resampler needs the last inputs of the batch before. They are handed on from one batch to the next.
	tailIn, tailOut chan []float32
	running         sync.WaitGroup

	codec     *codec
	decoder   decoder
	planes    *planes
	windows   [][]float32 // the parts of the planes that a packet is decoded into
	resampler resampler
	samples   []float32 // the result
}

// planes are frames with each channel apart.
type planes struct {
	first    int64
	channels [][]float32
	memory   []float32
}

func (p *planes) end() int64 { return p.first + int64(len(p.channels[0])) }

var (
	batchPool  = sync.Pool{New: func() any { return new(batch) }}
	planesPool = sync.Pool{New: func() any { return new(planes) }}
)

// batches is what a [Reader] has under way.
type batches struct {
	cores         int      // each has two batches; 0 is one at a time, without a goroutine
	queue         []*batch // oldest first
	latest, spent *batch   // the last that was cut, and the one whose samples are being read
	skip, taken   int64    // frames still to be left out after a jump, and frames in batches so far
	hasEnded      bool     // the stream has no more packets
}

// nextBatch returns a finished batch, which is valid until the next call.
func (r *Reader) nextBatch() *batch {
	for len(r.queue) < max(2*r.cores, 1) && !r.hasEnded {
		b := r.spent
		if r.spent = nil; b == nil {
			b = batchPool.Get().(*batch)
		}
		r.cut(b)
		if r.queue = append(r.queue, b); r.cores > 0 {
			b.running.Go(func() { r.finish(b) })
		} else {
			r.finish(b)
		}
	}
	r.spent.release()
	r.spent = r.queue[0]
	r.queue = slices.Delete(r.queue, 0, 1)
	r.spent.running.Wait()
	return r.spent
}

func (q *batches) releaseBatches() {
	for _, b := range append(q.queue, q.spent) {
		b.release()
	}
	q.queue, q.spent = nil, nil
}

func (b *batch) release() {
	if b != nil {
		b.running.Wait()
		b.codec, b.decoder = nil, nil
		batchPool.Put(b)
	}
}

// room returns the memory of an earlier packet, for the next.
func (b *batch) room() []byte {
	if spare := b.packets[len(b.packets):cap(b.packets)]; len(spare) > 0 {
		return spare[0].data[:0]
	}
	return nil
}

// cut gives a batch the stream's next packets.
func (r *Reader) cut(b *batch) {
	before := r.latest
	r.latest, b.packets, b.first, b.frames, b.err = b, b.packets[:0], r.taken, 0, nil
	if before == nil {
		b.tailIn = make(chan []float32, 1)
		b.tailIn <- nil
	} else if b.tailIn = before.tailOut; before != b { // otherwise its decoder simply goes on
		last := len(before.packets) - 1
		for _, p := range before.packets[max(last+1-before.packets[last].history, 0):] {
			b.packets = append(b.packets, packet{codec: p.codec, data: append(b.room(), p.data...), frames: p.frames})
		}
	}
	b.tailOut = make(chan []float32, 1)
	// Upsampling makes batches shorter, but never shorter than a decoder's history.
	frameSize := max(r.Channels(), min(r.rate/r.Rate(), 32))
	for size := 0; size < batchSamples && (size == 0 || !r.isLive); {
		var p packet
		if p, b.err = r.source.next(b.room()); b.err != nil {
			break
		}
		skipped := int(min(r.skip, int64(p.to-p.from)))
		r.skip, p.from = r.skip-int64(skipped), p.from+skipped
		if b.packets = append(b.packets, p); r.skip == 0 {
			size, b.frames = size+max(p.frames, 1)*frameSize, b.frames+p.to-p.from
		} else if len(b.packets) > p.history {
			b.packets = slices.Delete(b.packets, 0, 1)
		}
	}
	b.warned, r.taken, r.hasEnded = len(r.warnings), r.taken+int64(b.frames), b.err != nil
}

// finish computes a batch's samples. It changes nothing else.
func (r *Reader) finish(b *batch) {
	b.decode(r.Channels())
	channels := b.planes.channels
	if r.channel > 0 {
		channels = channels[r.channel-1:][:1]
	}
	f := r.filter
	if f == nil {
		if b.samples = channels[0]; len(channels) > 1 {
			b.samples = mean(b.resampler.inputs(0, int64(b.frames)), channels)
		}
		return
	}
	end := b.first + int64(b.frames)
	if b.err != nil {
		end += int64(f.taps / 2) // of silence, for the outputs that wait for inputs beyond the last
	}
	in := b.resampler.inputs(b.first-int64(f.taps), end)
	mean(in[f.taps:][:b.frames], channels)
	clear(in[f.taps+b.frames:])
	tail := <-b.tailIn
	clear(in[copy(in, tail):f.taps])
	b.tailOut <- append(tail[:0], in[b.frames:][:f.taps]...)
	b.samples = b.resampler.outputs(f, f.completed(b.first), f.completed(end), r.isFast)
}

// decode fills the planes. If a packet is damaged, the batch and the recording end before it.
func (b *batch) decode(channels int) {
	if b.planes == nil {
		b.planes = planesPool.Get().(*planes)
	}
	length, at := 0, 0
	for _, p := range b.packets {
		length, at = max(length, at+p.frames), at+p.to-p.from
	}
	memory := resize(b.planes.memory, channels*length)
	b.windows, b.frames = resize(b.windows, channels), 0
	for _, p := range b.packets {
		for c := range b.windows {
			b.windows[c] = memory[c*length+b.frames:][:p.frames]
		}
		if err := b.decodePacket(p); err != nil {
			b.err = err
			break
		}
		b.frames += p.to - p.from
	}
	*b.planes = planes{b.first, resize(b.planes.channels, channels), memory}
	for c := range channels {
		b.planes.channels[c] = memory[c*length:][:b.frames]
	}
}

func (b *batch) decodePacket(p packet) error {
	if p.codec != b.codec {
		b.codec, b.decoder = p.codec, p.newDecoder()
	}
	if err := b.decoder.Decode(b.windows, p.data); err != nil {
		return corruption(err)
	}
	for _, samples := range b.windows {
		if p.from > 0 {
			copy(samples, samples[p.from:p.to])
		}
		if p.isFloat && !(math.Abs(float64(f32.Sum(samples))) <= math.MaxFloat32) {
			return errNonFinite
		}
	}
	return nil
}

func (b *batch) takePlanes() (p *planes) {
	p, b.planes = b.planes, nil
	return p
}

// mean writes the mean of the channels to dst, and returns it.
func mean(dst []float32, channels [][]float32) []float32 {
	if len(channels) == 1 {
		return dst[:copy(dst, channels[0])]
	}
	f32.Add(dst, channels[0], channels[1])
	for _, channel := range channels[2:] {
		f32.Add(dst, dst, channel)
	}
	if count := len(channels); count&(count-1) == 0 { // then multiplying is exact
		f32.Scale(dst, dst, 1/float32(count))
	} else {
		for i := range dst {
			dst[i] /= float32(count)
		}
	}
	return dst
}
