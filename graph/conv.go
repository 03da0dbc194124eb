package graph

import "slices"

// Octet is the number of adjacent channels that kernels handle as one. Every Half feature map that a convolution
// reads or writes has a multiple of it; other channel counts are Float32.
const Octet = 8

// Extent is a size in time and frequency.
type Extent struct{ Time, Frequency int }

// Area is the number of positions.
func (e Extent) Area() int { return e.Time * e.Frequency }

// Filter is the geometry of a convolution. Kernel sizes are odd, and the input is padded by half of them with zeros,
// after its transform.
type Filter struct {
	Kernel, Stride Extent
	Depthwise      bool
	// Groups, if above 1, splits the input and output channels into so many equal groups, and each group of outputs
	// sees only its own inputs. A depthwise filter leaves it unset.
	Groups int
}

// InputsPerOutput is how many of an input's channels reach one output channel.
func (f Filter) InputsPerOutput(channels int) int {
	if f.Depthwise {
		return 1
	}
	return channels / max(f.Groups, 1)
}

// Pointwise is the 1×1 filter.
var Pointwise = Filter{Kernel: Extent{1, 1}, Stride: Extent{1, 1}}

// Output is the size that the filter makes of an input.
func (f Filter) Output(in Extent) Extent {
	return Extent{(in.Time-1)/f.Stride.Time + 1, (in.Frequency-1)/f.Stride.Frequency + 1}
}

// Conv is a convolution without bias. Weight lasts between runs and is laid out as in PyTorch, for images of
// frequency by time: [out channel, in channel of its group, frequency tap, time tap]. In.Raw has a transform only
// if it is Half. A depthwise convolution is Half on both sides.
type Conv struct {
	Filter
	In          Operand
	Weight, Out *Tensor
	Norm        *Norm // optional
}

// Tensors implements [Op].
func (op *Conv) Tensors() (reads, writes []*Tensor) {
	reads, writes = op.Norm.tensors()
	return slices.Concat(reads, op.In.tensors(), []*Tensor{op.Weight}), append(writes, op.Out)
}

// IsStem reports whether the convolution makes a feature map from one channel. That is so cheap that a backend may do
// it again in the next wave, in place of reading Out.
func (op *Conv) IsStem() bool { return op.In.Raw.Shape[3] == 1 && op.Out.Type == Half }

// Expands reports whether the output is at least as large as the input. If the plan trains nothing, a backend may then
// delay the convolution to the next wave, so that its output need not leave the cache.
func (op *Conv) Expands() bool { return op.Out.Size() >= op.In.Raw.Size() && op.Norm == nil }

// ConvGrad is the backward pass of a [Conv]. DIn is the gradient by the value of In, plus Add, taken through
// BackwardEpilogue. It has the type of In.Raw, and Add and BackwardEpilogue occur only if that is Half. DWeight, DIn
// and Add are each optional.
type ConvGrad struct {
	Filter
	In     Operand
	Weight *Tensor
	Out    OutputGrad

	DWeight, DIn     *Tensor
	Add              *Tensor
	BackwardEpilogue BackwardEpilogue
}

// Tensors implements [Op].
func (op *ConvGrad) Tensors() (reads, writes []*Tensor) {
	reads, writes = op.BackwardEpilogue.Norm.tensors()
	return slices.Concat(reads, op.In.tensors(), op.Out.tensors(), []*Tensor{op.Weight, op.Add}),
		append(writes, op.DWeight, op.DIn)
}

// Conv convolves a feature map with a weight laid out as in [Conv]. The result is Half if its channels allow.
func (t *Tensor) Conv(weight *Tensor, filter Filter) *Tensor {
	if weight.Shape[0]%Octet != 0 {
		return t.conv(weight, filter, Float32)
	}
	return t.conv(weight, filter, Half)
}

// Linear applies a weight [out, in] and a bias [out] along the last axis. The result is Float32.
func (t *Tensor) Linear(weight, bias *Tensor) *Tensor {
	return t.asColumn().conv(weight, Pointwise, Float32).Reshape(t.Shape.with(len(t.Shape)-1, weight.Shape[0])...).Add(bias)
}

// asColumn reshapes t to [1, rows, 1, channel], so that a linear layer is a pointwise convolution.
func (t *Tensor) asColumn() *Tensor { return t.Reshape(1, t.Size()/t.Shape.Last(), 1, t.Shape.Last()) }

func (t *Tensor) conv(weight *Tensor, filter Filter, element Type) *Tensor {
	out := t.recordConv(weight, filter, element).Out
	out.setBackward(func(d gradient) { t.recordConvGrad(weight, filter, OutputGrad{D: d.Tensor}) }, t, weight)
	return out
}

func (t *Tensor) recordConv(weight *Tensor, filter Filter, element Type) *Conv {
	require(len(t.Shape) == 4, "cannot convolve shape %v", t.Shape)
	require(filter.Kernel.Area()%2 == 1, "the kernel %v is not odd", filter.Kernel)
	requireUnchanged(weight)
	inputs, outputs, groups := t.Shape[3], weight.Shape[0], max(filter.Groups, 1)
	require(t.Type == Float32 || inputs%Octet == 0, "cannot convolve %d Half channels", inputs)
	require(!filter.Depthwise || t.Type == Half && outputs == inputs && groups == 1, "a depthwise filter needs a Half input of %d channels", outputs)
	require(inputs%groups == 0 && outputs%groups == 0, "cannot cut %d and %d channels into %d groups", inputs, outputs, groups)
	require(weight.Size() == outputs*filter.InputsPerOutput(inputs)*filter.Kernel.Area(), "weight %v does not fit input %v", weight.Shape, t.Shape)

	size := filter.Output(Extent{t.Shape[1], t.Shape[2]})
	out := t.graph.temporary(element, t.Shape[0], size.Time, size.Frequency, outputs)
	op := &Conv{Filter: filter, In: t.operand(), Weight: weight, Out: out}
	t.graph.record(op)
	return op
}

// requireUnchanged checks that a weight has the value that it had at the start of the run, when backends pack it.
func requireUnchanged(weight *Tensor) {
	require(weight.storage.life == state && !weight.storage.updated, "a product's weight is state, read before its update")
}

func (t *Tensor) recordConvGrad(weight *Tensor, filter Filter, out OutputGrad) {
	g := t.graph
	op := &ConvGrad{Filter: filter, In: t.operand(), Weight: weight, Out: out}
	g.record(op)
	if weight.requiresGrad {
		op.DWeight = weight.like()
		weight.accumulate(op.DWeight)
	}
	if !t.requiresGrad {
		return
	}
	op.DIn = t.like()
	if t.Type != Half {
		t.accumulate(op.DIn)
		return
	}
	op.Add = g.gradients[t].Tensor
	g.gradients[t] = gradient{op.DIn, &op.BackwardEpilogue}
}
