package graph

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// randomGraph mixes temporaries, views and writes to state.
func randomGraph(t *rapid.T) *Graph {
	g := New()
	state := g.State(Float32, 4, 64)
	tensors := []*Tensor{state, g.Input(Float32, 4, 64)}
	pick := func() *Tensor { return tensors[rapid.IntRange(0, len(tensors)-1).Draw(t, "tensor")] }
	for range rapid.IntRange(1, 40).Draw(t, "operations") {
		switch row := rapid.IntRange(0, 3).Draw(t, "row"); rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			tensors = append(tensors, pick().Add(pick()))
		case 1:
			tensors = append(tensors, pick().Sum(0).As(Half))
		case 2:
			tensors = append(tensors, state.Slice(row, row+1).Exp())
		case 3:
			state.Slice(row, row+1).Assign(pick().Sum(0))
		case 4:
			pick().Keep()
		}
	}
	return g
}

func TestWavesKeepTheOrderOfConflictingOperations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, waveOf := randomGraph(t), map[Op]int{}
		for wave, ops := range schedule(g.ops) {
			for _, op := range ops {
				waveOf[op] = wave
			}
		}
		for i, later := range g.ops {
			reads, writes := Accesses(later)
			for _, earlier := range g.ops[:i] {
				earlierReads, earlierWrites := Accesses(earlier)
				conflict := overlap(reads, earlierWrites) || overlap(writes, earlierWrites) || overlap(writes, earlierReads)
				if conflict && waveOf[earlier] >= waveOf[later] {
					t.Fatalf("operation %d is in wave %d, but must follow one in wave %d", i, waveOf[later], waveOf[earlier])
				}
			}
		}
	})
}

// Each byte of the arena remembers the storage that wrote it last. No reader may find another's.
func TestArenaKeepsEveryValueUntilItIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := randomGraph(t)
		p := g.plan(BFloat16, false)
		owners := make([]*storage, p.Blocks[0])
		bytesOf := func(tensor *Tensor) []*storage {
			_, offset := p.Place(tensor)
			return owners[offset:][:p.Bytes(tensor)]
		}
		write := func(tensors []*Tensor) {
			for _, tensor := range tensors {
				copy(bytesOf(tensor), slices.Repeat([]*storage{tensor.storage}, p.Bytes(tensor)))
			}
		}
		read := func(tensors []*Tensor) {
			for _, tensor := range tensors {
				if slices.ContainsFunc(bytesOf(tensor), func(s *storage) bool { return s != tensor.storage }) {
					t.Fatalf("a tensor of shape %v was overwritten", tensor.Shape)
				}
			}
		}

		lasting := slices.Concat(p.Inputs, p.State)
		write(lasting)
		for _, ops := range p.Waves {
			var used []*Tensor
			for _, op := range ops {
				reads, writes := Accesses(op)
				write(writes)
				used = slices.Concat(used, reads, writes)
				lasting = append(lasting, slices.DeleteFunc(writes, func(w *Tensor) bool { return w.storage.life != kept })...)
			}
			read(used)
		}
		read(lasting)
	})
}

func TestArenaReusesMemory(t *testing.T) {
	g := New()
	x := g.Input(Float32, 1024)
	for range 100 {
		x = x.Exp()
	}
	if got, want := g.plan(Float32, false).TotalBytes(), 3*4*1024; got != want {
		t.Errorf("a chain takes %d bytes, want %d", got, want)
	}
}

func TestUnreadResultKeepsItsMemory(t *testing.T) {
	g := New()
	x := g.Input(Float32, 1024)
	unread, later := x.Log(), x.Exp().Exp().Exp()
	p := g.plan(Float32, false)
	if life := p.spans(g.storages)[unread.storage]; life.last < p.spans(g.storages)[later.storage].first {
		t.Errorf("an unread result lives only in the waves %v", life)
	}
}

func TestAFusedOperationKeepsItsInputsThroughTheNextWave(t *testing.T) {
	g := New()
	state := func(shape ...int) *Tensor { return g.State(Float32, shape...) }
	conv := func(x *Tensor) *Tensor {
		return x.ConvNorm(state(8, 8), Pointwise, BatchNorm{Weight: state(8), Bias: state(8)}, Batch)
	}
	x := conv(g.Input(Half, 1, 4, 4, 8))
	sum := x.Add(conv(x))
	conv(sum)
	fused, into := g.ops[2], g.ops[3]
	p := g.plan(BFloat16, false)
	if life := p.spans(g.storages)[x.storage]; life.last != 3 || !p.Fuse(fused, into) || !p.Fused(fused) {
		t.Errorf("the sum was not fused, or its input lives in the waves %v", life)
	}
	sum.Exp()
	if g.plan(BFloat16, false).Fuse(fused, into) {
		t.Error("the sum was fused into the wave of another of its readers")
	}
}

func TestIndependentPassesShareWaves(t *testing.T) {
	g := New()
	for _, size := range []int{3, 5, 7} {
		g.Input(Float32, size).Exp().Sum(0).Log()
	}
	waves := schedule(g.ops)
	if len(waves) != 3 || len(waves[2]) != 3 {
		t.Errorf("three passes of three operations give the waves %v", waves)
	}
}

func TestAProfileNeedsARun(t *testing.T) {
	if _, err := new(Program).Profile(0); err == nil {
		t.Error("a profile of no runs gave no error")
	}
}
