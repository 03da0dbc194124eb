package audio

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/audio/internal/vorbis"
)

type vorbisStream struct {
	oggPages
	setup     *vorbis.Setup
	codec     *codec
	lastBlock int   // the size of the packet before; 0 at the start
	frames    int64 // before the next packet's, as the pages count them
	isEarly   bool  // no packet has given samples yet
}

func openVorbis(in input) (stream, error) {
	s := &vorbisStream{oggPages: oggPages{input: in}}
	if err := s.begin(); err != nil {
		return stream{}, err
	}
	return stream{format: s.format(), next: s.next, seek: s.seeker()}, nil
}

func (s *vorbisStream) format() goaudio.Format {
	return goaudio.Format{NumChannels: s.setup.Channels, SampleRate: s.setup.Rate}
}

// begin reads the three headers.
func (s *vorbisStream) begin() (err error) {
	if err := s.readPage(); err != nil {
		return corruption(err)
	}
	switch {
	case bytes.HasPrefix(s.body, []byte("OpusHead")):
		return unsupported("Opus")
	case !bytes.HasPrefix(s.body, []byte("\x01vorbis")):
		return unsupported("Ogg holding anything but Vorbis")
	}
	var headers [3][]byte
	for i := range headers {
		if headers[i], err = s.packet(nil); errors.Is(err, io.EOF) {
			return errTruncated
		} else if err != nil {
			return err
		}
	}
	setup, err := vorbisSetup(headers[0], headers[2])
	if errors.Is(err, vorbis.ErrFloor0) {
		return unsupported("Vorbis with floor 0")
	} else if err != nil {
		return corruption(err)
	}
	s.setup, s.lastBlock, s.frames, s.isEarly = setup, 0, 0, true
	s.codec = &codec{history: 1, newDecoder: func() decoder { return setup.NewDecoder() }}
	return nil
}

// Building the codebooks takes longer than decoding a short clip, and the files of a folder mostly have the same.
var (
	knownSetups [8]atomic.Pointer[knownSetup]
	setupsBuilt atomic.Uint32
)

type knownSetup struct {
	identification, description []byte
	*vorbis.Setup
}

func vorbisSetup(identification, description []byte) (*vorbis.Setup, error) {
	for i := range knownSetups {
		if k := knownSetups[i].Load(); k != nil && bytes.Equal(k.identification, identification) && bytes.Equal(k.description, description) {
			return k.Setup, nil
		}
	}
	setup, err := vorbis.NewSetup(identification, description)
	if err == nil {
		knownSetups[setupsBuilt.Add(1)%uint32(len(knownSetups))].Store(&knownSetup{identification, description, setup})
	}
	return setup, err
}

func (s *vorbisStream) next(room []byte) (packet, error) {
	data, err := s.packet(room)
	for err == nil && len(data) == 0 || errors.Is(err, io.EOF) && startsWith(s.Reader, "OggS") {
		if before := s.format(); err != nil { // another stream is chained to this one
			if err := s.begin(); err != nil {
				return packet{}, err
			} else if s.format() != before {
				return packet{}, unsupported("Ogg that changes its rate or channels")
			}
		}
		data, err = s.packet(room)
	}
	if err != nil {
		return packet{}, err
	}
	block, err := s.setup.BlockSize(data)
	if err != nil {
		return packet{}, corruption(err)
	}
	p := packet{codec: s.codec, data: data}
	if s.lastBlock > 0 {
		p.frames = (s.lastBlock + block) / 4
	}
	p.to, s.lastBlock, s.frames = p.frames, block, s.frames+int64(p.frames)
	// Where a page counts fewer samples than its packets give, the stream ends early or, on the first, starts late.
	switch excess := int(min(max(s.frames-s.position, 0), int64(p.frames))); {
	case s.position < 0:
	case s.flags&oggEnds != 0:
		p.to -= excess
	case s.isEarly && p.frames > 0 && len(s.segments) == 0:
		p.from, s.frames = excess, s.position
	}
	s.isEarly = s.isEarly && p.frames == 0
	return p, nil
}

// seeker finds only pages of the first of chained streams.
func (s *vorbisStream) seeker() func(offset int64) (int64, error) {
	start, serial := s.offset(), s.serial
	origin, hasOrigin := int64(0), false // a capture of a broadcast does not count from 0
	// toPageEnd leaves only the last packet that ends on a page, since the samples after the page overlap it.
	toPageEnd := func(offset int64) (frames int64, err error) {
		s.moveTo(offset)
		for {
			if err := s.skipTo('O', func() bool { return startsWith(s.Reader, oggSignature) }); err != nil {
				return 0, err
			}
			if err := s.readPage(); err != nil || s.serial != serial || s.flags&oggEnds != 0 {
				return 0, cmp.Or(err, io.EOF)
			}
			if s.flags&oggContinues != 0 {
				s.take(nil)
			}
			var last oggPages
			for lastBlock := 0; len(s.segments) > 0; {
				before := s.oggPages
				data, isWhole := s.take(s.mirrored[:0])
				if block, err := s.setup.BlockSize(data); isWhole && err == nil {
					frames += int64(min(lastBlock, 1) * (lastBlock + block) / 4)
					last, lastBlock = before, block
				}
			}
			if last.segments != nil {
				s.oggPages, s.lastBlock, s.frames, s.isEarly = last, 0, s.position, false
				return frames, nil
			}
		}
	}
	return func(offset int64) (int64, error) {
		if !hasOrigin {
			frames, err := toPageEnd(start)
			if err != nil {
				return 0, err
			}
			origin, hasOrigin = max(s.position-frames, 0), true
		}
		_, err := toPageEnd(max(offset, start))
		if err == nil && s.position < origin {
			err = errors.New("a page's position lies before the start")
		}
		return s.position - origin, err
	}
}
