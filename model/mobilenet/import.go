package mobilenet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model/family"
)

// Import finds the network whose backbone is in a checkpoint, by its keys and shapes. It returns the backbone's tensors
// under the network's names, and ignores all others.
func Import(checkpoint nn.State) (family.Network, nn.State, error) {
	var names []string
	for _, r := range releases {
		n := r.network()
		e := n.Encoder.(*Encoder)
		if top := checkpoint[r.keys(e)[backboneName+".top.conv"]+".weight"]; top == nil || top.Dims() == 0 || top.Shape()[0] != e.Top {
			names = append(names, r.name)
			continue
		}
		backbone, err := r.rename(e, checkpoint)
		if err != nil {
			return family.Network{}, nil, fmt.Errorf("it looks like %s, but %w", r.name, err)
		}
		return n, backbone, nil
	}
	return family.Network{}, nil, fmt.Errorf("it holds none of the backbones %s", strings.Join(names, ", "))
}

func (r release) rename(e *Encoder, checkpoint nn.State) (nn.State, error) {
	backbone, keys := nn.State{}, r.keys(e)
	for name, shape := range e.backboneBuffers().Shapes() {
		key := keyOf(name, keys)
		if err := checkpoint.Check(key, shape); err != nil {
			return nil, err
		}
		backbone[name] = checkpoint[key]
		if strings.HasSuffix(name, "running_var") && slices.Min(backbone.Values(name)) < 0 {
			return nil, fmt.Errorf("the tensor %s holds a negative variance", key)
		}
	}
	return backbone, nil
}

func (e *Encoder) backboneBuffers() nn.Buffers {
	weights := nn.NewWeights(graph.New(), false)
	e.declareBackbone(weights.Root())
	return weights.Buffers()
}

func keyOf(tensor string, keys map[string]string) string {
	dot := strings.LastIndex(tensor, ".")
	return keys[tensor[:dot]] + tensor[dot:]
}

// keys gives, for the name of each layer of the backbone, that in a checkpoint.
func (r release) keys(e *Encoder) map[string]string {
	keys := map[string]string{}
	unit := func(name, key string) {
		keys[backboneName+"."+name+".conv"], keys[backboneName+"."+name+".norm"] = r.prefix+key+".0", r.prefix+key+".1"
	}
	unit("stem", "0")
	for i, b := range e.Blocks {
		name, parts := fmt.Sprintf("blocks.%d.", i), 0
		next := func() string { // a checkpoint numbers the parts that a block has
			parts++
			return fmt.Sprintf("%d.block.%d", i+1, parts-1)
		}
		if b.Expanded > 0 {
			unit(name+"expand", next())
		}
		unit(name+"depthwise", next())
		if b.Squeezed > 0 {
			gate, key := backboneName+"."+name+"se.", r.prefix+next()+".conc_se_layers.0."
			keys[gate+"reduce"], keys[gate+"expand"] = key+"fc1", key+"fc2"
		}
		unit(name+"project", next())
	}
	unit("top", fmt.Sprint(len(e.Blocks)+1))
	return keys
}

// Export is the inverse of [Import]: the backbone of a released network, under the keys of its checkpoint.
func Export(name string, weights nn.State) nn.State {
	checkpoint := nn.State{}
	for _, r := range releases {
		if r.name != name {
			continue
		}
		e := r.network().Encoder.(*Encoder)
		keys := r.keys(e)
		for name := range e.backboneBuffers().Shapes() {
			checkpoint[keyOf(name, keys)] = weights[name]
		}
	}
	return checkpoint
}
