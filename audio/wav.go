package audio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	goaudio "github.com/go-audio/audio"
)

const unknownSize = -1

var le = binary.LittleEndian

// wavHeader is what the chunks before the samples say.
type wavHeader struct {
	format      goaudio.Format
	encoding    encoding
	offset      int64 // of the first sample
	riffEnd     int64
	dataSize    int64 // in bytes, or unknownSize to read to the end
	isAudioMoth bool
	isTriggered bool // an AudioMoth says that it has left out silences
}

func openWAV(in input) (stream, error) {
	before := in.offset() // a tag's bytes
	h, err := readWAVHeader(in.Reader, in.size, in.warn)
	if errors.Is(err, errMP3InWAV) { // its frames are found past the other chunks
		return openMP3(in)
	} else if err != nil {
		return stream{}, err
	}
	samples := &pcm{}
	// begin reads on from so many bytes into the samples.
	begin := func(done int64) error {
		if samples.in = in; h.dataSize != unknownSize {
			data := &wavData{wavHeader: h, in: in.Reader, fileSize: in.size, left: max(h.dataSize-done, 0), warn: in.warn}
			if samples.in = data; done > h.dataSize {
				in.moveTo(before + h.offset + h.dataSize)
				if err := data.lookPastEnd(); err != nil {
					return err
				}
				data.zeros = 0
			}
		}
		if h.isAudioMoth && h.frameSize() == 2 {
			samples.in = expandAudioMoth(samples.in, h.offset+done, in.warn)
		}
		return nil
	}
	s := samples.stream(h.format, h.encoding)
	s.seek = func(offset int64) (int64, error) {
		if h.isTriggered {
			return 0, errors.New("only reading from the start tells how much silence was left out")
		}
		size := int64(h.frameSize())
		frame := max(offset-before-h.offset, 0) / size
		samples.end = begin(frame * size)
		in.moveTo(before + h.offset + frame*size)
		return frame, samples.end
	}
	return s, begin(0)
}

func (h wavHeader) frameSize() int { return h.format.NumChannels * h.encoding.width }

// readWAVHeader reads up to the first sample.
func readWAVHeader(in *bufio.Reader, fileSize int64, warn func(string)) (h wavHeader, err error) {
	const largestBody = 1 << 22 // more of a chunk is never needed
	var riff [12]byte
	if _, err := io.ReadFull(in, riff[:]); err != nil {
		return h, corruption(err)
	}
	if string(riff[8:]) != "WAVE" {
		return h, errNotAudio
	}
	h.offset, h.riffEnd = int64(len(riff)), 8+int64(le.Uint32(riff[4:]))
	var longSize int64 // RF64's size of the data chunk
	for {
		var chunk [chunkHeaderSize]byte
		if _, err := io.ReadFull(in, chunk[:]); err != nil {
			return h, corruption(err)
		}
		h.offset += chunkHeaderSize
		id, size := string(chunk[:4]), int64(le.Uint32(chunk[4:]))
		if id == "data" {
			switch {
			case h.format.NumChannels == 0:
				return h, errors.New("damaged: no format chunk comes before the samples")
			case longSize > 0:
				h.dataSize = longSize
			case isPlaceholder(size, int64(h.frameSize())), size == 0 && (h.riffEnd <= h.offset || h.riffEnd > math.MaxInt32):
				h.dataSize = unknownSize
			default: // Beyond 4 GiB, some writers let the size wrap around.
				h.dataSize = size + max(fileSize-h.offset-size, 0)&^math.MaxUint32
			}
			return h, nil
		}
		padded := size + size&1
		body, err := io.ReadAll(io.LimitReader(in, min(size, largestBody)))
		if err == nil {
			_, err = io.CopyN(io.Discard, in, padded-int64(len(body)))
		}
		switch h.offset += padded; {
		case err != nil:
			return h, corruption(err)
		case id == "ds64" && len(body) >= 16:
			longSize = int64(le.Uint64(body[8:]))
		case id == "LIST":
			h.isAudioMoth = h.isAudioMoth || isFromAudioMoth(body)
			h.isTriggered = h.isTriggered || isFromAudioMoth(body) && namesTrigger(body)
		case id == "harp":
			warnOfHARPGaps(body, h.format.NumChannels, h.frameSize(), warn)
		case id == "fmt ":
			if h.format, h.encoding, err = parseWAVFormat(body); err != nil {
				return h, err
			}
		}
	}
}

// isPlaceholder recognises the sizes that ffmpeg, arecord and SoX declare when they write to a pipe.
func isPlaceholder(size, frameSize int64) bool {
	const sox = 0x7ffff000
	return size == math.MaxUint32 || size == math.MaxInt32 || size == 1<<31 || size == sox || size == sox-sox%frameSize
}

const (
	chunkHeaderSize      = 8
	plainFormatSize      = 16
	extensibleFormatSize = 40
)

func parseWAVFormat(chunk []byte) (format goaudio.Format, e encoding, err error) {
	if len(chunk) < plainFormatSize {
		return format, e, errors.New("damaged: the format chunk is too short")
	}
	format = goaudio.Format{NumChannels: int(le.Uint16(chunk[2:])), SampleRate: int(le.Uint32(chunk[4:]))}
	tag, frameSize, bits := le.Uint16(chunk), int(le.Uint16(chunk[12:])), int(le.Uint16(chunk[14:]))
	if tag == tagExtensible && len(chunk) >= extensibleFormatSize {
		tag = le.Uint16(chunk[24:])
	}
	if e, err = findEncoding(tag, (bits+7)/8); err != nil {
		return format, e, err
	}
	if format.NumChannels == 0 || frameSize != format.NumChannels*e.width {
		err = fmt.Errorf("damaged: frames of %d bytes contradict %d channels of %d bits", frameSize, format.NumChannels, bits)
	}
	return format, e, err
}
