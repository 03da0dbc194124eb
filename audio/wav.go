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

const (
	unknownSize   = -1
	estimateError = 20 // a piped WAV may be shorter than its header says by 1/estimateError
)

var le = binary.LittleEndian

// wavHeader is what the chunks before the samples say.
type wavHeader struct {
	format    goaudio.Format
	encoding  encoding
	dataSize  int64 // in bytes, or unknownSize to read to the end
	leastSize int64 // with fewer bytes, the recording is truncated
}

func openWAV(in *bufio.Reader, fileSize int64) (stream, error) {
	h, err := readWAVHeader(in, fileSize)
	if err != nil {
		return stream{}, err
	}
	return h.samples(in), nil
}

// samples returns each block as soon as it has arrived, so that a live stream is not delayed.
func (h wavHeader) samples(in io.Reader) stream {
	channels, frameSize := h.format.NumChannels, h.format.NumChannels*h.encoding.width
	samples := make([]float32, max(blockSamples/channels, 1)*channels)
	raw := make([]byte, len(samples)*h.encoding.width)
	if h.dataSize != unknownSize {
		in = io.LimitReader(in, h.dataSize)
	}
	var total int64
	return stream{h.format, func() ([]float32, error) {
		n, err := io.ReadAtLeast(in, raw, frameSize)
		if err == nil {
			var rest int
			rest, err = io.ReadFull(in, raw[n:(n+frameSize-1)/frameSize*frameSize])
			n += rest
		}
		total += int64(n)
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && (!ended || total < h.leastSize) {
			return nil, corruption(err)
		}
		block := samples[:n/frameSize*channels]
		if len(block) == 0 {
			return nil, io.EOF
		}
		h.encoding.convert(block, raw)
		return mixDown(block, channels), nil
	}}
}

// readWAVHeader reads up to the first sample.
func readWAVHeader(in *bufio.Reader, fileSize int64) (h wavHeader, err error) {
	var riff [12]byte
	if _, err := io.ReadFull(in, riff[:]); err != nil {
		return h, corruption(err)
	}
	if string(riff[8:]) != "WAVE" {
		return h, errNotAudio
	}
	riffEnd := 8 + int64(le.Uint32(riff[4:]))
	var longSize int64 // RF64's size of the data chunk
	for offset := int64(len(riff)); ; {
		var chunk [8]byte
		if _, err := io.ReadFull(in, chunk[:]); err != nil {
			return h, corruption(err)
		}
		offset += int64(len(chunk))
		size := int64(le.Uint32(chunk[4:]))
		body, _ := in.Peek(int(min(size, extensibleFormatSize)))
		switch id := string(chunk[:4]); {
		case id == "data":
			if h.format.NumChannels == 0 {
				return h, errors.New("damaged: no format chunk comes before the samples")
			}
			present := fileSize - offset
			frameSize := int64(h.format.NumChannels * h.encoding.width)
			switch {
			case longSize > 0:
				h.dataSize = longSize
			case isPlaceholder(size, frameSize), size == 0 && (riffEnd <= offset || riffEnd > math.MaxInt32):
				h.dataSize = unknownSize
			default: // Beyond 4 GiB, some writers let the size wrap around.
				h.dataSize = size + max(present-size, 0)&^math.MaxUint32
			}
			h.leastSize = h.dataSize
			switch {
			case fileSize != unknownSize && h.dataSize > max(present, 0):
				return h, errTruncated
			case fileSize == unknownSize && riffEnd == offset+h.dataSize && size%2 == 0:
				// SoX writes an estimate to a pipe when it converts MP3. No chunk follows, so the end is the true one.
				h.dataSize, h.leastSize = unknownSize, size-size/estimateError
			}
			return h, nil
		case int64(len(body)) < min(size, extensibleFormatSize):
			return h, errTruncated
		case id == "ds64" && len(body) >= 16:
			longSize = int64(le.Uint64(body[8:]))
		case id == "fmt ":
			if h.format, h.encoding, err = parseWAVFormat(body); err != nil {
				return h, err
			}
		}
		padded := size + size&1
		if _, err := io.CopyN(io.Discard, in, padded); err != nil {
			return h, corruption(err)
		}
		offset += padded
	}
}

// isPlaceholder recognises the sizes that ffmpeg, arecord and SoX declare when they write to a pipe.
func isPlaceholder(size, frameSize int64) bool {
	const sox = 0x7ffff000
	return size == math.MaxUint32 || size == math.MaxInt32 || size == 1<<31 || size == sox || size == sox-sox%frameSize
}

const (
	plainFormatSize      = 16
	extensibleFormatSize = 40
)

func parseWAVFormat(chunk []byte) (format goaudio.Format, e encoding, err error) {
	if len(chunk) < plainFormatSize {
		return format, e, errors.New("damaged: the format chunk is too short")
	}
	format = goaudio.Format{NumChannels: int(le.Uint16(chunk[2:])), SampleRate: int(le.Uint32(chunk[4:]))}
	tag, frameSize, bits := le.Uint16(chunk), int(le.Uint16(chunk[12:])), int(le.Uint16(chunk[14:]))
	if tag == tagExtensible && len(chunk) == extensibleFormatSize {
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
