package model

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/safetensors"
	"github.com/resct/resct-gpu/metrics"
)

// fixture was written in format 1, which every later release must open. It is an untrained network of a few channels.
const fixture = "testdata/format1.safetensors"

func untrained(t *testing.T, name, classes string, seed uint64) *Model {
	t.Helper()
	spec, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	spec.Classes = strings.Split(classes, "")
	m, err := New(spec, seed)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSizes(t *testing.T) {
	for name, want := range map[string]int{"efficrnn": 2_151_888, "efficrnn-tiny": 159_000} {
		m, parameters := untrained(t, name, "abcdefghij", 1), 0
		g := graph.New()
		network := m.Declare(g, true)
		for _, entry := range network.Parameters.Entries() {
			parameters += entry.Tensor.Size()
		}
		shape := network.Detect(g.Input(graph.Float32, 2, m.Features.Frames(), m.Features.Bands)).Shape
		if parameters != want || !slices.Equal(shape, graph.Shape{2, 157, 10}) || m.Frames() != 157 || m.FrameSamples() != 1024 {
			t.Errorf("%s has %d parameters, an output of %v, and %d frames of %d samples", name, parameters, shape, m.Frames(), m.FrameSamples())
		}
	}
}

func TestInitialisationIsPyTorchs(t *testing.T) {
	m := untrained(t, "efficrnn-tiny", "ab", 1)
	for name, fanIn := range map[string]float64{
		"stem.conv.weight": 25, "blocks.4.depthwise.conv.weight": 3, "blocks.4.se.expand.bias": 16, "gru.weight_ih_l0": 64, "frame.weight": 128,
	} {
		values, bound := m.Weights[name].Float32s(), 1/math.Sqrt(fanIn)
		if low, high := float64(slices.Min(values))/bound, float64(slices.Max(values))/bound; !(-1 <= low && low < -0.9 && 0.9 < high && high <= 1) {
			t.Errorf("%s spans %g to %g of its bound", name, low, high)
		}
	}
	for name, want := range map[string]float32{"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1} {
		if values := m.Weights["head.norm."+name].Float32s(); slices.Min(values) != want || slices.Max(values) != want {
			t.Errorf("a normalisation's %s starts as %v", name, values)
		}
	}
}

func TestSavedBytesDependOnTheModelAlone(t *testing.T) {
	saved := func(m *Model) []byte {
		dir := t.TempDir()
		if err := m.Save(dir); err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(filepath.Join(dir, FileName))
		if err != nil {
			t.Fatal(err)
		}
		if loaded, err := Load(dir); err != nil || !reflect.DeepEqual(loaded.Spec, m.Spec) || !loaded.Weights["frame.bias"].Eq(m.Weights["frame.bias"]) {
			t.Fatalf("the model did not load as it was saved: %v", err)
		}
		return data
	}
	first := saved(untrained(t, "efficrnn-tiny", "a", 1))
	if !bytes.Equal(first, saved(untrained(t, "efficrnn-tiny", "a", 1))) || bytes.Equal(first, saved(untrained(t, "efficrnn-tiny", "a", 2))) {
		t.Error("the bytes do not follow the seed")
	}
}

func TestFormat1Opens(t *testing.T) {
	m, err := Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(m.Classes, []string{"bell", "Möwe"}) || m.Steps != 3 || m.Features.Window != 512 || m.Frames() != 16 ||
		m.PostProcessing.Rule("bell") != (metrics.Rule{Median: 3, Threshold: 0.4}) {
		t.Errorf("got %+v and %+v", m.Spec, m.PostProcessing)
	}
}

func TestInconsistentFilesAreRefused(t *testing.T) {
	replace := func(key, old, replacement string) func(safetensors.File) {
		return func(f safetensors.File) { f.Metadata[key] = strings.Replace(f.Metadata[key], old, replacement, 1) }
	}
	for want, change := range map[string]func(safetensors.File){
		"frame.bias is missing":     func(f safetensors.File) { delete(f.Tensors, "frame.bias") },
		`"extra" is no part`:        func(f safetensors.File) { f.Tensors["extra"] = f.Tensors["frame.bias"] },
		"frame.bias holds NaN":      func(f safetensors.File) { f.Tensors["frame.bias"].Float32s()[1] = float32(math.NaN()) },
		`the metadata "features"`:   func(f safetensors.File) { delete(f.Metadata, "features") },
		"not float32 [3 16]":        replace("classes", "[", `["third",`),
		"repeated":                  replace("classes", "Möwe", "bell"),
		"the hop is 0":              replace("features", "256", "0"),
		"1 to 32 blocks":            replace("network", `"blocks":1`, `"blocks":1000000000`),
		"multiple of 8":             replace("network", `"stem":8`, `"stem":7`),
		"an odd number of frames f": replace("post_processing", "7", "8"),
	} {
		file, err := fileFormat.Read(fixture)
		if err != nil {
			t.Fatal(err)
		}
		change(file)
		path := filepath.Join(t.TempDir(), "changed")
		if err := fileFormat.Write(path, file); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got the error %v, want one with %q and the path", err, want)
		}
	}
}

// FuzzMetadata requires that whatever is accepted can be recorded.
func FuzzMetadata(f *testing.F) {
	file, err := fileFormat.Read(fixture)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(file.Metadata["network"], file.Metadata["features"], file.Metadata["classes"])
	f.Fuzz(func(_ *testing.T, network, features, classes string) {
		file.Metadata["network"], file.Metadata["features"], file.Metadata["classes"] = network, features, classes
		if m, err := fromFile(file); err == nil {
			g := graph.New()
			m.Declare(g, false).Detect(g.Input(graph.Float32, 1, m.Features.Frames(), m.Features.Bands))
		}
	})
}
