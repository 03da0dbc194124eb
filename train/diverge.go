package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/train/rundir"
)

// A divergence is the error that some value has become NaN or infinite.
type divergence struct{ error }

func checkLosses(sums []float32) error {
	if !nn.Finite(sums) {
		return divergence{errors.New("the loss is not finite")}
	}
	return nil
}

// checkFinite also covers the gradients of all steps so far, since one that is not finite stays in AdamW's variance for good.
func (s *step) checkFinite(c *rundir.Checkpoint) error {
	if err := checkLosses(c.Sums); err != nil {
		return err
	}
	err := s.state.Check(c.State)
	if err == nil {
		return nil
	}
	for name := range s.state.Shapes() {
		if parameter, ok := strings.CutPrefix(name, variancePrefix); ok && !nn.Finite(c.State[name].Float32s()) {
			return divergence{fmt.Errorf("the gradient of %s, or its square, is not finite", parameter)}
		}
	}
	return divergence{err}
}

// diagnose finds the step at which a run diverged. Checking every step would slow training down, but steps repeat
// exactly, so those since the checkpoint can be run again with checks.
func (r *run) diagnose(ctx context.Context, noticed error) error {
	last := r.done
	r.screen.printf("By step %d, %v. Looking for the step at which that began.", last, noticed)
	saved, err := r.dir.Checkpoint()
	if err == nil {
		err = r.restore(saved)
	}
	for err == nil && r.done < last {
		if err = cmp.Or(context.Cause(ctx), r.advance()); err != nil {
			break
		}
		var c *rundir.Checkpoint
		if c, err = r.checkpoint(); err != nil {
			break
		}
		if cause := r.checkFinite(c); cause != nil {
			return fmt.Errorf("training diverged at step %d: %w. The run stays as it was saved after step %d. "+
				"Try a lower optimiser.learning_rate with another --out, or check the step's clips:%s", r.done, cause, saved.Step, r.describeClips(r.done))
		}
	}
	if err != nil {
		return fmt.Errorf("training diverged by step %d (%w), and the search for the step failed: %w", last, noticed, err)
	}
	return fmt.Errorf("training diverged by step %d (%w), but not when the steps were repeated, so the device may be faulty. "+
		"The run is saved after step %d: repeat the command to resume", last, noticed, saved.Step)
}

// describeClips names the clips of a step, with a line for each part.
func (r *run) describeClips(step int) (text string) {
	clips := r.sampler.clips(r.batchOf(step))
	for _, p := range r.usedParts() {
		var names []string
		for _, clip := range clips[:p.perStep] {
			names = append(names, fmt.Sprintf("%s from %.6g s", clip.Name, float64(clip.Start)/float64(r.Spec.Features.Rate)))
		}
		if clips = clips[p.perStep:]; names != nil {
			text += fmt.Sprintf("\n  %s: %s", p.name, strings.Join(names, ", "))
		}
	}
	return text
}
