package audio

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// readAll also returns the samples before an error.
func readAll(path string) (samples []float32, rate int, warnings string, err error) {
	r, err := Open(path, 0)
	if err != nil {
		return nil, 0, "", err
	}
	defer r.Close()
	samples = make([]float32, mostSamples)
	n, err := r.Read(samples)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return samples[:n], r.Rate(), strings.Join(r.Warnings(), "\n"), err
}

func statedWAV(size int, rest ...[]byte) []byte {
	return slices.Concat(riff(mono16, pack([]byte("data"), uint32(size))), slices.Concat(rest...))
}

func TestWrongLengthsInWAV(t *testing.T) {
	sound, zeros := bytes.Repeat(twoSamples, 500), make([]byte, 600)
	for name, c := range map[string]struct {
		content []byte
		samples int
		warning string
	}{
		"left at 44":        {statedWAV(44, sound, zeros), 1300, understated},
		"silent at first":   {statedWAV(44, zeros, sound), 1300, understated},
		"left at 0":         {riff(mono16, chunk("data", nil), sound), 1000, understated},
		"counts the header": {statedWAV(len(sound)+44, sound), 1000, overstated},
		"is the RIFF size":  {statedWAV(len(sound)+36, sound), 1000, overstated},
		"padded":            {statedWAV(len(sound), sound, zeros), 1000, ""},
		"padded chunk":      {statedWAV(len(sound), sound, zeros, chunk("guan", sound)), 1000, ""},
		"tagged":            {statedWAV(len(sound), sound, []byte("TAG"), sound[:125]), 1000, ""},
		"appended":          {statedWAV(len(sound), sound, statedWAV(len(sound), sound)), 1000, "appended"},
	} {
		got, _, warnings, err := readAll(saved(t, c.content))
		if err != nil || len(got) != c.samples || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: %d samples, %q and %v; want %d and %q", name, len(got), warnings, err, c.samples, c.warning)
		}
	}
	if got, _, _, err := readAll(saved(t, statedWAV(4000, sound))); len(got) != 1000 || !errors.Is(err, errTruncated) {
		t.Errorf("a file that is cut off gave %d samples and %v", len(got), err)
	}
}

func TestWrongLengthsInFLAC(t *testing.T) {
	const lengthField = 24 // its last two bytes
	for stated, warning := range map[int]string{24000: overstated, 13000: overstated, 4096: understated} {
		content := fixture("sweep_24000.flac")
		content[lengthField], content[lengthField+1] = byte(stated>>8), byte(stated)
		if got, _, warnings, err := readAll(saved(t, content)); err != nil || len(got) != 12000 || warnings != warning {
			t.Errorf("stating %d: %d samples, %q and %v", stated, len(got), warnings, err)
		}
	}
}

// triggeredWAV has 2 samples up to the first block, then three silent blocks in one, and 2 more samples.
func triggeredWAV(maker string) []byte {
	marker := append([]int16{1, 1}, slices.Repeat([]int16{-1}, 30)...)
	list := append([]byte("INFOIART"+maker), make([]byte, 448-len(maker))...)
	return riff(mono16, chunk("LIST", list), chunk("data", pack(twoSamples, marker, make([]int16, 224), twoSamples)))
}

func TestAudioMothSilencesAreRestored(t *testing.T) {
	want := slices.Concat([]float32{0.5, -1}, make([]float32, 3*256), []float32{0.5, -1})
	wantClose(t, must(readFile(saved(t, triggeredWAV("AudioMoth 24")))), want, 0)
	wantClose(t, must(readPipe(triggeredWAV("AudioMoth 24"), nil)), want, 0)
	if n := len(must(readFile(saved(t, triggeredWAV("Another"))))); n != 260 {
		t.Errorf("another recorder's file has %d samples, want 260", n)
	}
}

// harpWAV has two stretches of a second each, the second of which starts so many seconds after the first.
func harpWAV(second uint8) []byte {
	stretch := func(start uint8) []byte {
		return pack([]uint8{24, 5, 1, 12, 0, start, 0, 0}, []uint32{0, 16000, 0, 8000, 0, 0})
	}
	return riff(mono16, chunk("harp", pack(make([]byte, 56), stretch(0), stretch(second))), chunk("data", twoSamples))
}

func TestOnlyHARPFilesWithGapsAreWarnedOf(t *testing.T) {
	for second, hasGap := range map[uint8]bool{1: false, 31: true} {
		if _, _, warnings, err := readAll(saved(t, harpWAV(second))); err != nil || strings.Contains(warnings, "gaps") != hasGap {
			t.Errorf("a stretch at %d s gave %q and %v", second, warnings, err)
		}
	}
}

func needFFmpeg(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("ffmpeg is not installed")
	}
}

func TestOtherContainers(t *testing.T) {
	needFFmpeg(t)
	source := must(filepath.Abs("testdata/sweep_24000.flac"))
	t.Chdir(t.TempDir())
	const name = "-i concat:a|b%d.wav" // which must be neither an option, a protocol nor a pattern
	for _, form := range []string{"aiff", "caf", "w64", "au", "wv", "tta", "matroska -c:a flac", "ogg -c:a flac -frame_size 1024 -page_duration 100000", "mp4 -c:a alac -movflags faststart"} {
		arguments := slices.Concat([]string{"-y", "-i", source, "-f"}, strings.Fields(form), []string{"file:" + name})
		if out, err := exec.CommandContext(t.Context(), "ffmpeg", arguments...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", form, err, out)
		}
		wantClose(t, must(readFile(name)), sweep(24000), 1.0/(1<<15))
		must(Open(name, 0)).Close()                           // before the end
		if content := must(os.ReadFile(name)); form != "au" { // in which ffmpeg takes the end of the file for that of the audio
			wantRefusal(t, saved(t, content[:len(content)*2/3]), "truncated")
		}
	}
	for _, list := range []string{"ffconcat version 1.0\nfile '" + source + "'\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + source + "\n"} {
		wantRefusal(t, saved(t, []byte(list)), "not audio")
	}
}

func TestWithoutFFmpegTheFormatIsNamed(t *testing.T) {
	t.Setenv("PATH", "")
	wantRefusal(t, saved(t, []byte("\x00\x00\x00\x1cftypM4A ")), "M4A, MOV or 3GP needs ffmpeg")
}

func TestSharedFileCases(t *testing.T) {
	tables, _ := filepath.Glob("../../shared/file-cases/*/expected-audio.tsv")
	if tables == nil {
		t.Skip("the outside file cases are absent")
	}
	for _, table := range tables {
		folder, rows := filepath.Join(filepath.Dir(table), "data"), strings.Split(strings.TrimSpace(string(must(os.ReadFile(table)))), "\n")[1:]
		if listed := must(List(folder)); len(listed) != len(rows) {
			t.Errorf("%s: only %q are found", folder, listed)
		}
		for _, row := range rows {
			fields := strings.Fields(row)
			t.Run(fields[0], func(t *testing.T) {
				samples, rate, _, err := readAll(filepath.Join(folder, fields[0]))
				if err != nil {
					needFFmpeg(t)
					t.Fatal(err)
				}
				half := slices.Max(samples) / 2
				onset := slices.IndexFunc(samples, func(x float32) bool { return x > half })
				for i, got := range []int{len(samples), onset} {
					if want := must(strconv.ParseFloat(fields[i+1], 64)); !(math.Abs(float64(got)/float64(rate)-want) <= 0.05) {
						t.Errorf("%d samples at %d Hz, want %g s", got, rate, want)
					}
				}
			})
		}
	}
}

// FuzzRecognise reaches every parser of this package.
func FuzzRecognise(f *testing.F) {
	for _, content := range [][]byte{triggeredWAV("AudioMoth"), harpWAV(9), statedWAV(4, make([]byte, 9), bytes.Repeat(twoSamples, 20))} {
		f.Add(content)
	}
	for _, file := range fixtures {
		content := fixture(file.name)
		f.Add(content[:min(len(content), 4500)])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		r, err := OpenPipe("pipe", bytes.NewReader(content), nil, 0)
		if err == nil {
			_, err = r.ReadAtMost(1 << 14)
			r.Close()
		}
		if err != nil && !strings.HasPrefix(err.Error(), "pipe: ") {
			t.Fatal(err)
		}
		if s, err := recognise(fileInput(bytes.NewReader(content), int64(len(content)), func(string) {})); err == nil {
			if _, err := s.seek(int64(len(content) / 2)); err == nil {
				_, _ = s.next(nil)
			}
			s.close()
		}
	})
}
