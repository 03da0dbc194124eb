package audio

import (
	"bufio"
	"cmp"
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
}

func openWAV(in *bufio.Reader, fileSize int64, warn func(string)) (stream, error) {
	h, err := readWAVHeader(in, fileSize, warn)
	if err != nil {
		return stream{}, err
	}
	var data io.Reader = in
	if h.dataSize != unknownSize {
		data = &wavData{wavHeader: h, in: in, fileSize: fileSize, left: h.dataSize, warn: warn}
	}
	if h.isAudioMoth && h.frameSize() == 2 {
		data = expandAudioMoth(data, h.offset, warn)
	}
	return pcmStream(data, h.format, h.encoding), nil
}

func (h wavHeader) frameSize() int { return h.format.NumChannels * h.encoding.width }

// pcmStream returns each block as soon as it has arrived, so that a live stream is not delayed.
func pcmStream(in io.Reader, format goaudio.Format, e encoding) stream {
	channels, frameSize := format.NumChannels, format.NumChannels*e.width
	samples := make([]float32, max(blockSamples/channels, 1)*channels)
	raw := make([]byte, len(samples)*e.width)
	var end error
	return stream{format: format, next: func() ([]float32, error) {
		n := 0
		for end == nil && (n == 0 || n%frameSize != 0) {
			var more int
			more, end = in.Read(raw[n:cmp.Or((n+frameSize-1)/frameSize*frameSize, len(raw))])
			n += more
		}
		switch block := samples[:n/frameSize*channels]; {
		case len(block) > 0:
			e.convert(block, raw)
			return block, nil
		case errors.Is(end, io.EOF):
			return nil, io.EOF
		}
		return nil, corruption(end)
	}}
}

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
