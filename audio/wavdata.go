package audio

import (
	"bufio"
	"errors"
	"io"
	"slices"
)

const (
	understated = "its header states too short a length, so it is read to its end"
	overstated  = "its header states too great a length, but the audio is whole"
)

// wavData reads the samples of a data chunk whose stated size may be wrong. Recorders that lose power leave it too small,
// and some count the header in.
type wavData struct {
	wavHeader
	in       *bufio.Reader
	fileSize int64
	left     int64 // of the stated size
	runsOn   bool  // the samples go on past it
	zeros    int64 // bytes of such samples that were read ahead
	warn     func(string)
}

func (d *wavData) Read(dst []byte) (int, error) {
	if d.left == 0 && !d.runsOn {
		if err := d.lookPastEnd(); err != nil {
			return 0, err
		}
	}
	if n := min(int64(len(dst)), d.zeros); n > 0 {
		clear(dst[:n])
		d.zeros -= n
		return int(n), nil
	}
	if d.runsOn {
		return d.in.Read(dst)
	}
	n, err := d.in.Read(dst[:min(int64(len(dst)), d.left)])
	if d.left -= int64(n); errors.Is(err, io.EOF) {
		switch {
		case d.isEstimate() && d.left <= d.dataSize/estimateError:
		case d.left < d.dataSize && slices.Contains([]int64{d.offset, d.offset - chunkHeaderSize, plainHeaderSize}, d.left):
			d.warn(overstated)
		default:
			err = io.ErrUnexpectedEOF
		}
	}
	return n, err
}

const (
	plainHeaderSize = 44
	estimateError   = 20 // a piped WAV may be shorter than its header says by 1/estimateError
)

// isEstimate reports whether the size may be the guess that SoX writes to a pipe when it converts MP3.
func (d *wavData) isEstimate() bool {
	return d.fileSize == unknownSize && d.riffEnd == d.offset+d.dataSize && d.dataSize%2 == 0
}

// lookPastEnd returns io.EOF if only padding, chunks or tags follow the stated samples.
func (d *wavData) lookPastEnd() error {
	const shortestRest = 32 // fewer bytes are a writer's leftovers
	if d.isEstimate() && !d.atChunk(0) {
		d.runsOn = true
		return nil
	}
	for zeros := int64(0); ; zeros++ {
		b, err := d.in.ReadByte()
		if err != nil {
			return err
		} else if b != 0 {
			d.zeros, _ = zeros, d.in.UnreadByte() // cannot fail after ReadByte
			break
		}
	}
	if startsWith(d.in, wavContainer.signatures...) {
		d.warn("another WAV file is appended to it, and is not read: split them")
	}
	if rest, _ := d.in.Peek(shortestRest); len(rest) < shortestRest || d.atChunk(0) || d.atChunk(int(d.dataSize%2)) {
		d.zeros = 0
		return io.EOF
	}
	d.warn(understated)
	d.runsOn = true
	return nil
}

// atChunk reports whether a tag follows, or a chunk at the offset: four letters and a likely size.
func (d *wavData) atChunk(offset int) bool {
	const likelySize = 1 << 24
	ahead, err := d.in.Peek(offset + chunkHeaderSize)
	if err != nil {
		return false
	}
	id, size := ahead[offset:][:4], int64(le.Uint32(ahead[offset+4:]))
	isText := !slices.ContainsFunc(id, func(b byte) bool { return b < ' ' || b > '~' })
	return isText && size < max(likelySize, d.fileSize-d.offset-d.dataSize) || atTag(d.in)
}
