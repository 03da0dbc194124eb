package audio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/crc"

	"github.com/resct/resct-gpu/audio/internal/flac"
)

// A flacStream finds the ends of frames without decoding them: a frame ends before a header, if its checksum is right there.
type flacStream struct {
	input
	codec          *codec
	channels, bits int
	usualFrames    int   // in a packet other than the last
	stated         int64 // frames; an encoder that writes to a pipe leaves it at 0
	position       int64
	isFinished     bool // the encoder has written its last packet, which is shorter than the others
}

func openFLAC(in input) (stream, error) {
	const signature, blockHeader, infoSize, isLast = 4, 4, 34, 0x80
	var head [signature + blockHeader + infoSize]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return stream{}, corruption(err)
	}
	block, info := head[signature:][:blockHeader], head[signature+blockHeader:]
	packed := binary.BigEndian.Uint64(info[10:])
	s := &flacStream{
		input: in, channels: int(packed>>41&7) + 1, bits: int(packed>>36&31) + 1,
		usualFrames: int(binary.BigEndian.Uint16(info)), stated: int64(packed & (1<<36 - 1)),
	}
	if binary.BigEndian.Uint32(block)&^(isLast<<24) != infoSize {
		return stream{}, errors.New("damaged: it does not start by describing its stream")
	} else if s.bits > 24 {
		return stream{}, unsupported("FLAC of more than 24 bits")
	}
	for block[0]&isLast == 0 {
		_, err := io.ReadFull(in, block)
		if err == nil {
			_, err = in.Discard(int(binary.BigEndian.Uint32(block) & (1<<24 - 1)))
		}
		if err != nil {
			return stream{}, corruption(err)
		}
	}
	s.codec = &codec{newDecoder: func() decoder { return &flac.Decoder{Bits: s.bits} }}
	start := in.offset()
	first, _ := s.header()
	seek := func(offset int64) (int64, error) { return s.seek(max(offset, start), first) }
	return stream{format: goaudio.Format{NumChannels: s.channels, SampleRate: int(packed >> 44)}, next: s.next, seek: seek}, nil
}

func (s *flacStream) header() (flac.Header, bool) {
	ahead, _ := s.Peek(flac.MaxHeaderSize)
	return flac.ParseHeader(ahead)
}

func (s *flacStream) next(room []byte) (packet, error) {
	h, ok := s.header()
	if s.stated > 0 && s.position >= s.stated {
		if !startsWith(s.Reader, "\xff\xf8", "\xff\xf9") { // only tags follow
			return packet{}, io.EOF
		}
		s.warn(understated)
	}
	if !ok {
		return packet{}, s.ending()
	} else if h.Channels != s.channels {
		return packet{}, errors.New("damaged: its number of channels changes")
	}
	frame, err := s.frame(room, h)
	if err != nil {
		return packet{}, corruption(err)
	}
	s.position, s.isFinished = s.position+int64(h.Frames), !h.IsVariable && h.Frames < s.usualFrames
	return packet{s.codec, frame, h.Frames, 0, h.Frames}, nil
}

// ending says what it means that no header follows.
func (s *flacStream) ending() error {
	rest, err := s.Peek(flac.MaxHeaderSize)
	switch isOver := len(rest) == 0 && errors.Is(err, io.EOF) || atTag(s.Reader); {
	case isOver && s.stated == 0:
		return io.EOF
	case isOver && (s.isFinished || 2*s.position == s.stated): // some recorders state twice the length
		s.warn(overstated)
		return io.EOF
	case err != nil:
		return corruption(err)
	}
	return errors.New("damaged: a frame's header is missing")
}

// frame appends the frame that starts here, with the header h.
func (s *flacStream) frame(frame []byte, h flac.Header) ([]byte, error) {
	const largest, mostFalseEnds = 1 << 24, 8
	measure := func() (int, error) { return (&flac.Decoder{Bits: s.bits}).Measure(frame) }
	for falseEnds := 0; falseEnds < mostFalseEnds && len(frame) < largest; {
		if _, err := s.Peek(1); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		ahead, _ := s.Peek(s.Buffered())
		n := 1 + nextFLACSync(ahead[1:])
		frame = append(frame, ahead[:n]...)
		_, _ = s.Discard(n) // cannot fail after Peek
		next, ok := s.header()
		if !ok {
			continue
		}
		// The checksums alone would pass a wrong end once in a few terabytes.
		if falseEnds++; crc.Checksum16(frame) != 0 {
			continue
		} else if next.Follows(h) {
			return frame, nil
		} else if size, _ := measure(); size == len(frame) {
			return frame, nil
		}
	}
	// This is the last frame, or it or the next is damaged. Decoding tells which.
	size, err := measure()
	if err != nil {
		return nil, err
	} else if crc.Checksum16(frame[:size]) != 0 {
		return nil, errors.New("a frame's checksum is wrong")
	}
	rest := bytes.Clone(frame[size:min(len(frame), size+flac.MaxHeaderSize)])
	s.Reset(bytes.NewReader(rest)) // which is enough to tell how the stream ends
	return frame[:size], nil
}

// nextFLACSync returns the first place at which a header may start, or the length.
func nextFLACSync(data []byte) (at int) {
	for {
		i := bytes.IndexByte(data[at:], 0xff)
		if i < 0 {
			return len(data)
		}
		if at += i + 1; at == len(data) || data[at]&^1 == 0xf8 {
			return at - 1
		}
	}
}

func (s *flacStream) seek(offset int64, first flac.Header) (int64, error) {
	for range 4 { // other bytes seldom pass for a header
		s.moveTo(offset)
		var h flac.Header
		if err := s.skipTo(0xff, func() (ok bool) { h, ok = s.header(); return ok && h.Channels == s.channels }); err != nil {
			return 0, err
		}
		offset = s.offset()
		if _, err := s.frame(nil, h); err != nil {
			offset++
			continue
		}
		if s.position = h.Number - first.Number; !h.IsVariable {
			s.position *= int64(first.Frames)
		}
		s.moveTo(offset)
		return s.position, nil
	}
	return 0, errors.New("no whole frame is found")
}
