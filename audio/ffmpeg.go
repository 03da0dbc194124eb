package audio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// openWithFFmpeg decodes the first audio track of a file that this package has no decoder for.
func openWithFFmpeg(file *os.File, size int64, refusal *unsupportedError) (stream, error) {
	program, err := exec.LookPath("ffmpeg")
	if err != nil {
		return stream{}, fmt.Errorf("%s needs ffmpeg, which is not installed: install it, or convert the file to PCM WAV", refusal.encoding)
	}
	path, err := filepath.Abs(file.Name())
	if err != nil {
		return stream{}, err
	}
	// With the demuxer fixed and "file:" before the path, neither the content nor the name can make ffmpeg read anything
	// else. The filter fills gaps between timestamps with silence, so that times are those that a player shows.
	command := exec.Command(program, "-nostdin", "-loglevel", "error", "-xerror", "-protocol_whitelist", "file", //nolint:noctx // close ends it
		"-f", refusal.demuxer, "-i", "file:"+path,
		"-map", "0:a:0", "-af", "aresample=async=1:first_pts=0", "-c:a", "pcm_f32le", "-f", "wav", "pipe:1")
	var complaints firstBytes
	command.Stderr = &complaints
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return stream{}, fmt.Errorf("cannot start ffmpeg: %w", err)
	}
	// outcome explains the end of ffmpeg's output. Its exit status is 0 after some kinds of damage, so its messages count too.
	outcome := func(end error) error {
		_ = out.Close()
		err := command.Wait()
		complaint, _, _ := strings.Cut(ffmpegPrefix.ReplaceAllString(string(complaints), ""), "\n")
		switch {
		case strings.Contains(complaint, "matches no streams"):
			return errors.New("it has no audio track")
		case complaint != "":
			return fmt.Errorf("damaged, truncated or unknown to ffmpeg: as %s, it gives %q", refusal.encoding, complaint)
		case err != nil:
			return fmt.Errorf("ffmpeg failed: %w", err)
		case refusal.demuxer == oggContainer.demuxer && endsWithinOggPage(file, size):
			return errTruncated
		}
		return end
	}
	s, err := openWAV(bufio.NewReader(out), unknownSize, func(string) {})
	if err != nil {
		return s, outcome(err)
	}
	return stream{format: s.format, next: func() ([]float32, error) {
		block, err := s.next()
		if err != nil {
			err = outcome(err)
		}
		return block, err
	}, close: func() {
		_ = command.Process.Kill() // it may have ended
		_ = outcome(io.EOF)
	}}, nil
}

// ffmpegPrefix names the part of ffmpeg that speaks, with an address in memory.
var ffmpegPrefix = regexp.MustCompile(`\[[^]]* @ [^]]*] *`)

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(text []byte) (int, error) {
	const limit = 1000
	*b = bytes.TrimLeft(append(*b, text[:min(len(text), limit-len(*b))]...), "\n")
	return len(text), nil
}
