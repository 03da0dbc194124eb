package audio

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"os"

	"github.com/resct/resct-gpu/audio/internal/bitstream"
)

const (
	oggSignature  = "OggS\x00"
	oggHeaderSize = 27
)

// The flags of a page.
const (
	oggContinues = 1 << iota
	oggBegins
	oggEnds
)

// oggPages reads the packets of an Ogg stream.
type oggPages struct {
	input
	flags    byte
	position int64 // in samples, at the end of the page's last whole packet; −1 if it has none
	serial   uint32

	segments, body []byte // what is left of the page: the sizes of the packets' parts, and their bytes
	page, mirrored []byte
}

// readPage takes the next page, of any stream.
func (o *oggPages) readPage() error {
	o.page = o.page[:0]
	more := func(size int) ([]byte, error) {
		o.page = append(o.page, make([]byte, size)...)
		_, err := io.ReadFull(o, o.page[len(o.page)-size:])
		return o.page[len(o.page)-size:], err
	}
	header, err := more(oggHeaderSize)
	if err != nil {
		return err
	} else if !bytes.HasPrefix(header, []byte(oggSignature)) {
		return errors.New("a page's header is missing")
	}
	checksum := le.Uint32(header[22:])
	clear(header[22:26])
	o.flags, o.position, o.serial = header[5], int64(le.Uint64(header[6:])), le.Uint32(header[14:])
	if o.segments, err = more(int(header[oggHeaderSize-1])); err == nil {
		o.body, err = more(oggBodySize(o.segments))
	}
	if err != nil {
		return err
	}
	if o.mirrored = append(o.mirrored[:0], o.page...); oggChecksum(o.mirrored) != checksum {
		return errors.New("a page's checksum is wrong")
	}
	return nil
}

// oggChecksum mirrors the page, since its checksum is the mirror image of the one that processors compute.
func oggChecksum(page []byte) uint32 {
	bitstream.Mirror(page)
	return bits.Reverse32(^crc32.Update(^uint32(0), crc32.IEEETable, page))
}

func oggBodySize(segments []byte) (size int) {
	for _, segment := range segments {
		size += int(segment)
	}
	return size
}

// take appends what the page has of the next packet, and reports whether that is whole now.
func (o *oggPages) take(packet []byte) (_ []byte, isWhole bool) {
	size := 0
	for ; len(o.segments) > 0 && !isWhole; o.segments = o.segments[1:] {
		size, isWhole = size+int(o.segments[0]), o.segments[0] < 255
	}
	packet, o.body = append(packet, o.body[:size]...), o.body[size:]
	return packet, isWhole
}

// packet appends the next packet of the present page's stream. It returns io.EOF after the last.
func (o *oggPages) packet(room []byte) ([]byte, error) {
	const largest = 1 << 26 // comments may hold pictures
	for serial := o.serial; ; {
		var isWhole bool
		switch room, isWhole = o.take(room); {
		case isWhole:
			return room, nil
		case o.flags&oggEnds != 0:
			return nil, io.EOF
		case len(room) > largest:
			return nil, errors.New("damaged: a packet has no end")
		}
		for isOwn := false; !isOwn; isOwn = o.serial == serial { // pages of other streams may lie between
			if err := o.readPage(); err != nil {
				return nil, corruption(err)
			}
		}
	}
}

// endsWithinOggPage reports whether a file is cut off, which ffmpeg does not tell of Ogg.
func endsWithinOggPage(file *os.File, size int64) bool {
	const largestPage = 65307
	tail := make([]byte, min(size, largestPage))
	n, _ := file.ReadAt(tail, size-int64(len(tail))) // ffmpeg reports a file that cannot be read
	page := tail[max(bytes.LastIndex(tail[:n], []byte(oggSignature)), 0):n]
	err := (&oggPages{input: pipeInput(bytes.NewReader(page), nil)}).readPage()
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
