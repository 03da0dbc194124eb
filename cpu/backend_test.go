package cpu_test

import (
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/graphtest"
)

func cases() []graphtest.Case {
	all := graphtest.Cases()
	for seed := range uint64(12) {
		all = append(all, graphtest.RandomConvolution(seed))
	}
	return all
}

func TestOperationsMatchFloat64(t *testing.T) {
	for _, backend := range cpu.Variants() {
		for _, c := range cases() {
			if err := graphtest.Verify(backend, c); err != nil {
				t.Errorf("%s: %s: %v", backend.Name(), c.Name, err)
			}
		}
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	for _, c := range cases() {
		var first []uint32
		for _, threads := range []int{1, 2, 7} {
			values, err := graphtest.Results(cpu.New().WithThreads(threads), c)
			if err != nil {
				t.Fatal(err)
			}
			if bits := graph.Cast[uint32](values); first == nil {
				first = bits
			} else if !slices.Equal(bits, first) {
				t.Errorf("%s differs between 1 and %d threads", c.Name, threads)
			}
		}
	}
}
