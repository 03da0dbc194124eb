package train

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/train/rundir"
)

// format1Run is the run that wrote the fixtures, with its data. It must never change.
func format1Run(t *testing.T) Config {
	t.Helper()
	c := must(Preset("paper"))(t)
	c.Data = Data{Folder: t.TempDir(), Cache: t.TempDir(), HoldOut: c.Data.HoldOut}
	c.Model, c.ClipSeconds, c.Batch, c.Steps = "efficrnn-tiny", 0.5, []int{2, 1, 1}, 4
	for i, name := range []string{"strong/a", "strong/b", "weak/c", "unlabeled/d", "unlabeled/e", "unlabeled/f", "unlabeled/g"} {
		path, sweep := filepath.Join(c.Data.Folder, name+".wav"), make([]float32, 8000)
		for j := range sweep {
			sweep[j] = float32(0.5 * math.Sin(float64((i+1)*j*j)/40000))
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, audio.WriteWAV(path, sweep, 16000))
	}
	for name, text := range map[string]string{
		"strong.tsv": "filename\tonset\toffset\tevent_label\na.wav\t0.1\t0.3\tcat\nb.wav\t0.2\t0.5\tdog\n",
		"weak.tsv":   "filename\tevent_labels\nc.wav\tcat,dog\n",
	} {
		check(t, os.WriteFile(filepath.Join(c.Data.Folder, name), []byte(text), 0o666))
	}
	return c
}

// The fixtures were saved after step 1, and each tensor then made to repeat its first seven values, so that they pack
// small. The second comes before the record of its step, with log_every = 1. The losses are those of the release that
// wrote the first, and guard what the contents and the draws mean.
func TestReleasedCheckpointsResume(t *testing.T) {
	for _, fixture := range []string{"format1", "format2"} {
		c, dir := format1Run(t), t.TempDir()
		unpacked := must(gzip.NewReader(bytes.NewReader(contents(t, "testdata", fixture+".safetensors.gz"))))(t)
		check(t, os.WriteFile(filepath.Join(dir, rundir.CheckpointFile), must(io.ReadAll(unpacked))(t), 0o666))
		if fixture == "format2" {
			c.LogEvery = 1
		}
		must(runQuietly(t, c, dir))(t)
		all := records(t, dir)
		for name, want := range map[string]float32{"supervised": 1.501953, "unsupervised": 1.390295, "consistency": 0.0156242} {
			var got float32
			for _, r := range all {
				got += r.Losses[name] / float32(len(all))
			}
			if !(math.Abs(float64(got/want-1)) < 1e-4) {
				t.Errorf("%s: the %s loss is %g, want %g", fixture, name, got, want)
			}
		}
	}
}
