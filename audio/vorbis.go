package audio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	goaudio "github.com/go-audio/audio"
	"github.com/jfreymuth/oggvorbis"
)

func openVorbis(in *bufio.Reader) (stream, error) {
	decoder, err := startVorbis(in)
	if err != nil {
		return stream{}, err
	}
	format := vorbisFormat(decoder)
	samples := make([]float32, blockSamples)
	return stream{format: format, next: func() ([]float32, error) {
		n, err := readVorbis(decoder, samples)
		switch {
		case err == nil, errors.Is(err, io.EOF) && n > 0:
			return samples[:n], nil
		case !errors.Is(err, io.EOF), decoder.Length() == 0: // The last page gives the length.
			return nil, corruption(err)
		case !startsWith(in, "OggS"):
			return nil, io.EOF
		}
		// Another stream is chained to this one.
		if decoder, err = startVorbis(in); err == nil && vorbisFormat(decoder) != format {
			err = unsupported("Ogg that changes its rate or channels")
		}
		return nil, err
	}}, nil
}

// readVorbis asks for little at a time: given room for a whole packet, the library reads on past the last page.
func readVorbis(decoder *oggvorbis.Reader, dst []float32) (n int, err error) {
	const belowSmallestPacket = 31
	for step := belowSmallestPacket * decoder.Channels(); err == nil && n+step <= len(dst); {
		var read int
		read, err = decoder.Read(dst[n:][:step])
		n += read
	}
	return n, err
}

func vorbisFormat(decoder *oggvorbis.Reader) goaudio.Format {
	return goaudio.Format{NumChannels: decoder.Channels(), SampleRate: decoder.SampleRate()}
}

func startVorbis(in *bufio.Reader) (*oggvorbis.Reader, error) {
	const firstPacket, channelsField = 28, 11
	page, err := in.Peek(firstPacket + channelsField + 1)
	if err != nil {
		return nil, corruption(err)
	}
	packet := page[firstPacket:]
	switch {
	case bytes.HasPrefix(packet, []byte("OpusHead")):
		return nil, unsupported("Opus")
	case !bytes.HasPrefix(packet, []byte("\x01vorbis")):
		return nil, unsupported("Ogg holding anything but Vorbis")
	}
	channels := packet[channelsField]
	decoder, err := oggvorbis.NewReader(in)
	switch {
	case err != nil && channels > 2:
		// This is not left to ffmpeg, which shifts or shortens it.
		return nil, fmt.Errorf("this %d-channel Vorbis is not supported: convert it to PCM WAV", channels)
	case err != nil:
		return nil, corruption(err)
	}
	return decoder, nil
}

// endsWithinOggPage reports whether a file is cut off, which ffmpeg does not tell of Ogg.
func endsWithinOggPage(file *os.File, size int64) bool {
	const largestPage, headerSize = 65307, 27
	tail := make([]byte, min(size, largestPage))
	n, _ := file.ReadAt(tail, size-int64(len(tail))) // ffmpeg reports a file that cannot be read
	page := tail[max(bytes.LastIndex(tail[:n], []byte("OggS\x00")), 0):n]
	if len(page) < headerSize || len(page) < headerSize+int(page[headerSize-1]) {
		return true
	}
	length := headerSize
	for _, segment := range page[headerSize:][:page[headerSize-1]] {
		length += 1 + int(segment)
	}
	return len(page) < length
}
