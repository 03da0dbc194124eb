package cpu

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// Where nothing is trained, no normalisation waits for the whole batch. Neighbouring operations can then take turns on a
// tile while it is in the cache:
//
//   - A convolution that expands runs inside its one reader, which asks for the times that it needs.
//   - Any other may finish each tile with a residual sum, or with the activation and pooling of a gate.
type fusions struct {
	producers map[graph.Op]*graph.Conv // by their readers
	followers map[*graph.Conv]graph.Op
	pools     map[*graph.Excite]*tilePool
	activated []*graph.Tensor // raw outputs that are replaced by their values, but for the gate
}

func (c *compiler) findFusions() fusions {
	plan := c.plan
	f := fusions{producers: map[graph.Op]*graph.Conv{}, followers: map[*graph.Conv]graph.Op{}, pools: map[*graph.Excite]*tilePool{}}
	if plan.Trains() {
		return f
	}
	for wave, next := range plan.Waves[min(1, len(plan.Waves)):] {
		for _, op := range plan.Waves[wave] {
			conv, ok := op.(*graph.Conv)
			if !ok || conv.Norm != nil {
				continue
			}
			readers := plan.Readers(conv.Out)
			if len(readers) == 0 || !slices.Contains(next, readers[0]) {
				continue
			}
			switch first := readers[0]; {
			case len(readers) == 1 && f.producers[conv] == nil && c.canProduce(conv, first) && plan.Fuse(conv, first):
				f.producers[first] = conv
			case canFollow(conv, first) && !plan.Fused(first) && plan.Fuse(first, conv):
				f.followers[conv] = first
			}
		}
	}
	return f
}

func isOutput(conv *graph.Conv, o graph.Operand) bool {
	return o.Raw != nil && o.Raw.Overlaps(conv.Out) && slices.Equal(o.Raw.Shape, conv.Out.Shape)
}

func (c *compiler) canProduce(conv *graph.Conv, reader graph.Op) bool {
	switch reader := reader.(type) {
	case *graph.GLU:
		return conv.Expands() && isOutput(conv, reader.In)
	case *graph.Conv:
		// Where a part begins, a border in time moves the producer's tiles, and with them the units of its integers.
		steady := reader.Kernel.Time == 1 || conv.IsStem() || conv.Kernel.Area() == 1 && c.convGeometry(conv).kind != simd.Int16Pairs
		return conv.Expands() && isOutput(conv, reader.In) && steady && reader.Stride.Time <= reader.Kernel.Time/2+1
	}
	return false
}

func canFollow(conv *graph.Conv, reader graph.Op) bool {
	switch reader := reader.(type) {
	case *graph.Materialize:
		return isOutput(conv, reader.A) || isOutput(conv, reader.B)
	case *graph.Excite:
		return isOutput(conv, reader.In)
	}
	return false
}

// producer is a convolution that runs inside its reader.
type producer struct {
	*convOp
	scratch private // absent if the output must be stored
}

// produce makes an operation's patch compute its raw input, if a convolution is fused into it.
func (c *compiler) produce(reader graph.Op, in *operand, patch *patch, tiles tiles) {
	op := c.producers[reader]
	if op == nil {
		return
	}
	tiles.steps, tiles.length = op.Out.Shape[1], patch.before.Time+patch.times(tiles.length)+patch.after.Time
	p := &producer{convOp: c.newConv(op, tiles)}
	if c.plan.OnlyReadBy(op.Out, reader) {
		p.scratch = c.reserve(tiles.length * op.Out.Shape[2:].Size())
	}
	in.producer, patch.producer = p, p
}

// run computes some times of a clip.
func (p *producer) run(w *worker, clip, first, times int) {
	t := tile{clip: clip, step: first, start: clip*p.tiles.steps + first, length: times, first: true}
	w.firstProduced = t.start * p.out[2]
	p.compute(w, p.from(w, w.firstProduced), t, &noTally, nil)
}

// from returns the latest output from some position on.
func (p *producer) from(w *worker, position int) simd.Matrix {
	if p.scratch.length == 0 {
		return p.output.From(position)
	}
	m := p.output
	m.Data = p.scratch.in(w)
	return m.From(position - w.firstProduced)
}

// follow returns what a convolution does last with each tile of its output.
func (c *compiler) follow(op *graph.Conv, tiles tiles) func(w *worker, t tile) {
	bands := op.Out.Shape[2]
	switch follower := c.followers[op].(type) {
	case *graph.Materialize:
		sum := c.sum(follower)
		return func(w *worker, t tile) { sum(w, positions{t.clip, t.start * bands, t.length * bands, 1}) }
	case *graph.Excite:
		return c.poolTiles(follower, tiles)
	}
	return func(*worker, tile) {}
}

// tilePool has the sums of an operand over each tile.
type tilePool struct {
	sums    persistent // [clip, tile, channel]
	perClip int
}

func (c *compiler) poolTiles(op *graph.Excite, tiles tiles) func(w *worker, t tile) {
	in, raw, bands, channels := c.operand(op.In), op.In.Raw, op.In.Raw.Shape[2], op.In.Raw.Shape[3]
	pool := &tilePool{perClip: ceilDiv(tiles.steps, tiles.length)}
	pool.sums, c.pools[op] = persistent(c.persistent.take(tiles.clips*pool.perClip*channels)), pool

	// The values replace the raw output where that spares the next convolution its activation.
	readers, gated := c.plan.Readers(raw), op.In.Transform
	gated.Gate = op.Gate
	next, ok := readers[len(readers)-1].(*graph.Conv)
	inPlace := ok && next.In.Transform == gated && !in.raw.Half && c.plan.OnlyReadBy(raw, op, next)
	var scratch private
	if inPlace {
		c.activated = append(c.activated, raw)
	} else {
		scratch = c.reserve(tiles.length * bands * channels)
	}
	return func(w *worker, t tile) {
		at, values := positions{t.clip, t.start * bands, t.length * bands, 1}, matrix(scratch.in(w), channels)
		if inPlace {
			values = at.of(in.raw)
		}
		in.load(w, values, at)
		sums := pool.sums.in(w)[(t.clip*pool.perClip+t.step/tiles.length)*channels:][:channels]
		clear(sums)
		w.Sum(size(at.count, channels), values, none, sums, nil)
	}
}

// means adds a stage that sets each clip's row of out to the mean over its positions.
func (p *tilePool) means(c *compiler, out simd.Matrix, shape graph.Shape) {
	channels := out.Stride()
	shares := slices.Repeat([]float32{1 / float32(extentOf(shape).Area())}, channels)
	c.stage(shape[0], func(w *worker, clip int) {
		row := span(out, clip, 1)
		clear(row)
		w.Sum(size(p.perClip, channels), matrix(p.sums.in(w), channels).From(clip*p.perClip), none, row, nil)
		w.Mul(size(1, channels), flat(row), flat(row), flat(shares))
	})
}
