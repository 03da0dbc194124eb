package graph

// Mask is a dropout mask: 0 at element i if DropoutDraw(Key, Stream, i) < Threshold, and Factor otherwise. The zero
// Mask, which has no key, is 1 everywhere.
type Mask struct {
	Key               *Tensor // Int32 [2]
	Stream, Threshold uint32
	Factor            float32
}

// Dropout multiplies by a mask, which has a key. In and Out are both Float32 or both Half.
type Dropout struct {
	Mask
	In, Out *Tensor
}

// Tensors implements [Op].
func (op *Dropout) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In, op.Key}, []*Tensor{op.Out}
}

// DropoutDraw is the random word of one element. It is a function of its arguments alone, so every backend and thread
// count draws the same masks.
func DropoutDraw(key [2]uint32, stream, element uint32) uint32 {
	return scramble(scramble(element^key[0]) + key[1] + stream*0x9e3779b9)
}

// scramble is the finaliser of MurmurHash3.
func scramble(x uint32) uint32 {
	x = (x ^ x>>16) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return x ^ x>>16
}

// NewMask returns a mask that zeroes a share of the elements and scales up the others. The key, Int32 [2], should be
// fresh random bits in every run; masks that share it still differ.
func NewMask(rate float32, key *Tensor) Mask {
	require(0 <= rate && rate < 1, "invalid dropout rate %v", rate)
	return Mask{key, newStream(key), uint32(float64(rate) * (1 << 32)), 1 / (1 - rate)}
}

// newStream returns a stream of a key's random words that nothing else in the graph draws from.
func newStream(key *Tensor) uint32 {
	require(key.Type == Int32 && key.Size() == 2, "a random key is Int32 [2]")
	key.graph.streams++
	return key.graph.streams
}

// Dropout multiplies by a [NewMask]. A rate of 0 is recorded too, so that passes with and without dropout fall into the
// same waves and share their kernel launches.
func (t *Tensor) Dropout(rate float32, key *Tensor) *Tensor {
	requireFloat(t)
	mask := NewMask(rate, key)
	apply := func(in *Tensor) *Tensor {
		op := &Dropout{mask, in, in.like()}
		t.graph.record(op)
		return op.Out
	}
	t = t.materialized()
	out := apply(t)
	out.setBackward(func(d gradient) { t.accumulate(apply(d.Tensor)) }, t)
	return out
}
