package train

import (
	"errors"
	"fmt"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model"
)

// A trainer is a step loaded on a device, and the clips that it learns from.
type trainer struct {
	*step
	program  *graph.Program
	sampler  *sampler
	ahead    sampler // a copy, so that each keeps the order of its own pass
	schedule schedule
	done     int // steps started
}

// newTrainer starts with a new or inherited student, and a teacher that equals it.
func newTrainer(c Config, classes []string, clips *sampler, backend graph.Backend) (*trainer, error) {
	initial, err := c.firstModel(classes)
	if err != nil {
		return nil, err
	}
	t := &trainer{step: recordStep(c, initial.Spec, clips.layout()), sampler: clips, ahead: *clips, schedule: newSchedule(c, clips.epochSteps())}
	if t.program, err = t.graph.Load(backend); err != nil {
		return nil, t.explain(err, backend)
	}
	for _, network := range []*model.Network{t.student, t.kept()} {
		if err := network.Buffers().Write(t.program, initial.Weights); err != nil {
			return nil, errors.Join(err, t.program.Close())
		}
	}
	return t, nil
}

// explain adds the remedy to an error for lack of memory.
func (t *trainer) explain(err error, backend graph.Backend) error {
	if errors.Is(err, graph.ErrOutOfMemory) {
		return fmt.Errorf("a batch of %d clips does not fit on %s: %w; lower --batch", t.clips(), backend.Name(), err)
	}
	return err
}

// restore returns to a checkpoint that is in memory.
func (t *trainer) restore(c *checkpoint) error {
	t.done = c.Step
	return errors.Join(t.state.Write(t.program, c.state), t.program.Write(t.sums, c.Sums))
}

// heard lists the parts that the method learns from.
func (t *trainer) heard() []part {
	parts := t.sampler.parts[:]
	if t.unlabeled == 0 {
		return parts[:len(parts)-1]
	}
	return parts
}

// prefetchSteps gives a disk a tenth of a second, at a GPU's pace.
const prefetchSteps = 8

// advance starts the next step, and does not wait for it.
func (t *trainer) advance() error {
	t.done++
	go dataset.Prefetch(t.ahead.clips(t.done + prefetchSteps))
	t.feed(t.program, t.sampler.clips(t.done), t.draw(t.done), t.schedule, t.done)
	return t.program.Run()
}
