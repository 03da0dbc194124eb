package audio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	goaudio "github.com/go-audio/audio"
	"github.com/hajimehoshi/go-mp3"
)

// mp3Stream hands the library one whole frame at a time, because given the whole file it decodes
// cover art as audio, keeps the encoder's delay, and does not report truncation.
type mp3Stream struct {
	frames   mp3Frames
	repacker mp3Repacker
	queue    bytes.Buffer
	decoder  *mp3.Decoder
	raw      []byte
	samples  []float32
	extent   mp3Extent
	position int
}

// mp3Extent is what a Xing or Info frame declares, in decoded samples: the frames hold
// total, and the recording lies from start to end. It is all zero for an untagged file.
type mp3Extent struct{ start, end, total int }

func openMP3(in *bufio.Reader) (stream, error) {
	s := &mp3Stream{frames: mp3Frames{in: in}}
	if err := s.frames.findFirst(); err != nil {
		return stream{}, err
	}
	first := s.frames.first
	frame, _ := in.Peek(first.size())
	if extent, ok := parseXing(first, frame); ok {
		s.extent = extent
		_, _ = in.Discard(len(frame)) // cannot fail after Peek
	}
	// The library always gives 16-bit stereo.
	s.samples = make([]float32, 2*first.samples())
	s.raw = make([]byte, 2*len(s.samples))
	return stream{format: goaudio.Format{NumChannels: first.channels(), SampleRate: first.rate()}, next: s.next}, nil
}

func (s *mp3Stream) next() ([]float32, error) {
	frame, err := s.frames.next()
	if errors.Is(err, io.EOF) && s.position < s.extent.total {
		return nil, errTruncated
	} else if err != nil {
		return nil, err
	}
	if frame, err = s.repacker.repack(frame); err != nil {
		return nil, err
	}
	s.queue.Reset()
	s.queue.Write(frame)
	if s.decoder == nil {
		s.decoder, err = mp3.NewDecoder(&s.queue)
	}
	if err == nil {
		_, err = io.ReadFull(s.decoder, s.raw)
	}
	if err != nil {
		return nil, corruption(err)
	}
	fromInt16(s.samples, s.raw)
	channels, frames, at := s.frames.first.channels(), len(s.samples)/2, s.position
	block := s.samples[:frames*channels]
	if channels == 1 {
		mixDown(block, s.samples, 2)
	}
	s.position += frames
	if at >= s.extent.total { // there is no Xing frame, or more audio was appended after it was written
		return block, nil
	}
	within := func(position int) int { return channels * min(max(position-at, 0), frames) }
	return block[within(s.extent.start):within(max(s.extent.start, s.extent.end))], nil
}

// parseXing reads the silent first frame in which encoders record their delay and padding.
func parseXing(h mp3Header, frame []byte) (extent mp3Extent, ok bool) {
	const decoderDelay, delayField = 529, 21
	tag := frame[min(mp3HeaderSize+h.sideInfoSize(), len(frame)):]
	if len(tag) < 12 || string(tag[:4]) != "Xing" && string(tag[:4]) != "Info" {
		return extent, false
	}
	flags := tag[7]
	if flags&1 == 0 {
		return extent, true
	}
	extent.total = int(binary.BigEndian.Uint32(tag[8:])) * h.samples()
	extent.end = extent.total
	encoder := 8
	for bit, size := range []int{4, 4, 100, 4} { // frames, bytes, seek table, quality
		encoder += size * int(flags>>bit&1)
	}
	if len(tag) >= encoder+delayField+4 && tag[encoder] == 'L' { // LAME, Lavc or Lavf
		both := int(binary.BigEndian.Uint32(tag[encoder+delayField:]) >> 8)
		extent.start = both>>12 + decoderDelay
		extent.end += decoderDelay - both&0xfff
	}
	return extent, true
}
