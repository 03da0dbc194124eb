//go:build cuda

package cuda

import (
	"testing"

	"github.com/resct/resct-gpu/graph/graphtest"
)

func open(t *testing.T) *Backend {
	t.Helper()
	b, err := Open()
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func verify(t *testing.T, b *Backend, cases []graphtest.Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if err := graphtest.Verify(b, c); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestOperations(t *testing.T) { verify(t, open(t), graphtest.Cases()) }

// With few multiprocessors, each block takes several tiles even in a small case. With little shared memory, channels
// come in several chunks and weights are streamed.
func TestOperationsOnASmallDevice(t *testing.T) {
	b := open(t)
	b.device.Multiprocessors, b.device.SharedPerMultiprocessor = 2, 64<<10
	verify(t, b, graphtest.Cases())
}

func TestRandomConvolutions(t *testing.T) {
	b := open(t)
	b.device.Multiprocessors = 3
	var cases []graphtest.Case
	for seed := range uint64(30) {
		cases = append(cases, graphtest.RandomConvolution(seed))
	}
	verify(t, b, cases)
}
