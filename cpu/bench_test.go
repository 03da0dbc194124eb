package cpu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train"
)

// BenchmarkVariants is `resct-gpu bench` for each instruction set that the processor has. Pick from it, as in
//
//	go test ./cpu -run '^$' -bench 'Variants/AVX2/auto/efficrnn$'
func BenchmarkVariants(b *testing.B) {
	for _, variant := range cpu.Variants() {
		_, set, _ := strings.Cut(strings.TrimSuffix(variant.Name(), ")"), ", ")
		for _, precision := range []cpu.Precision{cpu.Auto, cpu.Float32} {
			for _, network := range model.Names() {
				b.Run(fmt.Sprintf("%s/%s/%s", set, precision, network), func(b *testing.B) { measure(b, variant, precision, network) })
			}
		}
	}
}

func measure(b *testing.B, variant *cpu.Backend, precision cpu.Precision, network string) {
	config, err := train.Preset("paper")
	if err != nil {
		b.Fatal(err)
	}
	backend, err := variant.WithPrecision(precision)
	if err != nil {
		b.Fatal(err)
	}
	config.Model = network
	steps := 3
	if network == "efficrnn-tiny" {
		config.Batch, steps = []int{6, 2, 8}, 30
	}
	for b.Loop() {
		speed, err := train.Bench(b.Context(), config, steps, backend)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(speed.StepSeconds, "s/step")
		b.ReportMetric(speed.TimesRealTime, "x-real-time")
		b.ReportMetric(0, "ns/op")
	}
}
