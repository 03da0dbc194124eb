package detect_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

const sampleRate = 16000

// anySound stands in for a trained model. With a threshold of 0, its first class is found wherever there is sound.
func anySound() *model.Model {
	m, err := model.Load("../model/testdata/format2.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	m.Classes[0] = "sound"
	m.PostProcessing = metrics.PostProcessing{Default: metrics.Rule{Threshold: 1}, Classes: map[string]metrics.Rule{"sound": {Threshold: 0}}}
	return m
}

// beep is three seconds with a tone in the middle one. The model's frames last 0.064 s.
func beep() []float32 {
	samples := make([]float32, 3*sampleRate)
	for i := sampleRate; i < 2*sampleRate; i++ {
		samples[i] = float32(0.5 * math.Sin(2*math.Pi*440*float64(i)/sampleRate))
	}
	return samples
}

func ExampleDetector_Score() {
	m := anySound()
	detector, err := detect.New(m, cpu.New())
	if err != nil {
		log.Fatal(err)
	}
	defer detector.Close()
	scores, err := detector.Score(context.Background(), detect.Buffer(audio.Mono(beep(), sampleRate)))
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range m.PostProcessing.Events(scores) {
		fmt.Printf("%s from %.3f to %.3f s\n", event.Label, event.Onset, event.Offset)
	}
	// Output: sound from 0.960 to 2.048 s
}

func ExampleArchive() {
	folder, err := os.MkdirTemp("", "recordings")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if err := audio.WriteWAV(filepath.Join(folder, "beep.wav"), beep(), sampleRate); err != nil {
		log.Fatal(err)
	}

	dcase, _ := labels.FormatNamed("dcase")
	options := detect.Options{Format: dcase, Device: device.Options{Device: device.CPU}}
	if err := detect.Archive(context.Background(), anySound(), []string{folder}, options); err != nil {
		log.Fatal(err)
	}
	// Output:
	// filename	onset	offset	event_label
	// beep.wav	0.960	2.048	sound
}
