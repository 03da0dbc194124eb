package audio

import (
	"bufio"
	"encoding/binary"
	"errors"
)

const mp3HeaderSize = 4

// An mp3Header is the 32 bits that open an MPEG audio frame.
type mp3Header uint32

func (h mp3Header) version() int      { return int(h >> 19 & 3) }
func (h mp3Header) layer() int        { return 4 - int(h>>17&3) }
func (h mp3Header) bitrateIndex() int { return int(h >> 12 & 15) }
func (h mp3Header) rateIndex() int    { return int(h >> 10 & 3) }
func (h mp3Header) padding() int      { return int(h >> 9 & 1) }

// Values of version.
const (
	mpeg25 = iota
	mpegReserved
	mpeg2
	mpeg1
)

func (h mp3Header) valid() bool {
	return h>>21 == 0x7ff && h.version() != mpegReserved && h.layer() == 3 &&
		h.bitrateIndex() != 0 && h.bitrateIndex() != 15 && h.rateIndex() != 3
}

// mp3Versions is what the standard fixes for Layer III in each version.
var mp3Versions = [...]struct {
	rates    [3]int  // in Hz, by rateIndex
	samples  int     // in a frame
	sideInfo [2]int  // bytes, for one channel and for two
	kilobits [15]int // by bitrateIndex
}{
	mpeg1:  {[3]int{44100, 48000, 32000}, 1152, [2]int{17, 32}, [15]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}},
	mpeg2:  {[3]int{22050, 24000, 16000}, 576, [2]int{9, 17}, [15]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
	mpeg25: {[3]int{11025, 12000, 8000}, 576, [2]int{9, 17}, [15]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
}

func (h mp3Header) rate() int         { return mp3Versions[h.version()].rates[h.rateIndex()] }
func (h mp3Header) samples() int      { return mp3Versions[h.version()].samples }
func (h mp3Header) kilobits() int     { return mp3Versions[h.version()].kilobits[h.bitrateIndex()] }
func (h mp3Header) sideInfoSize() int { return mp3Versions[h.version()].sideInfo[h.channels()-1] }

func (h mp3Header) channels() int {
	if h>>6&3 == 3 {
		return 1
	}
	return 2
}

func (h mp3Header) size() int { return h.samples()*h.kilobits()*1000/8/h.rate() + h.padding() }

func (h mp3Header) checksumSize() int { return 2 - 2*int(h>>16&1) }

// largestPlain is h at the highest bit rate, with neither padding nor checksum.
func (h mp3Header) largestPlain() mp3Header { return h&^(15<<12|1<<9) | 14<<12 | 1<<16 }

// mp3Frames splits a file into its Layer III frames.
type mp3Frames struct {
	in    *bufio.Reader
	first mp3Header
}

func (f *mp3Frames) findFirst() error {
	const searchLimit = 1 << 16
	for range searchLimit {
		if f.atThreeFrames() {
			if f.first = f.headerAt(0); f.first.version() == mpeg25 {
				return unsupported("MP3 at 12 kHz or less (MPEG-2.5)")
			}
			return nil
		}
		if _, err := f.in.Discard(1); err != nil {
			break
		}
	}
	return errNotAudio
}

// next returns a frame that is valid until the next call, or io.EOF.
func (f *mp3Frames) next() ([]byte, error) {
	if err := f.skipTags(); err != nil {
		return nil, err
	}
	h := f.headerAt(0)
	if h.rate() != f.first.rate() {
		return nil, unsupported("MP3 that changes its sampling rate")
	}
	frame, err := f.in.Peek(h.size())
	if err != nil {
		return nil, corruption(err)
	}
	_, err = f.in.Discard(len(frame))
	return frame, err
}

// skipTags moves to the next frame. Anything may trail the last one, but between two only
// tags may lie: skipping damaged data would shift all later times.
func (f *mp3Frames) skipTags() error {
	if f.headerAt(0).valid() {
		return nil
	}
	tagged := startsWith(f.in, "TAG", "APETAGEX", "ID3")
	for !f.atThreeFrames() {
		if _, err := f.in.Discard(1); err != nil {
			return err
		}
	}
	if !tagged {
		return errors.New("damaged: foreign bytes lie between its frames")
	}
	return nil
}

// atThreeFrames reports whether three frames in a row start here, which hardly ever happens by chance.
func (f *mp3Frames) atThreeFrames() bool {
	offset := 0
	for range 3 {
		h := f.headerAt(offset)
		if !h.valid() || h.rate() != f.headerAt(0).rate() {
			return false
		}
		offset += h.size()
	}
	return true
}

func (f *mp3Frames) headerAt(offset int) mp3Header {
	ahead, err := f.in.Peek(offset + mp3HeaderSize)
	if err != nil {
		return 0
	}
	return mp3Header(binary.BigEndian.Uint32(ahead[offset:]))
}
