package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// Run trains into the run folder dir, from its checkpoint if it has one, and returns the run's last record. The model
// is then there for [model.Load]. Progress and warnings go to log. When ctx ends, Run saves and returns an error that
// wraps the context's.
func Run(ctx context.Context, c Config, dir string, backend graph.Backend, log io.Writer) (last Record, err error) {
	if err := c.Validate(); err != nil {
		return last, err
	}
	located, err := c.Data.locate()
	if err != nil {
		return last, err
	}
	r := &run{screen: newDisplay(log)}
	defer r.screen.clear()
	if r.folder, err = lockFolder(ctx, dir); err != nil {
		return last, err
	}
	defer func() { err = errors.Join(err, r.folder.close()) }()
	saved, err := r.folder.checkpoint()
	if err == nil && saved != nil {
		err = saved.checkSettings(dir, c)
	}
	if err != nil {
		return last, err
	}

	if saved != nil && saved.Data.lacksValidation() {
		c.Data.HoldOut, located.HoldOut = 0, 0 // a run that began without validation, as older ones did, goes on without
	}
	set, err := loadData(ctx, c, located, r.screen)
	if err != nil {
		return last, err
	}
	defer set.Close()
	if r.data = identify(set); saved != nil {
		if err := r.folder.checkData(saved, set); err != nil {
			return last, err
		}
	}

	defer r.unload()
	if err := r.load(c, set, backend); err != nil {
		return last, err
	}
	if err := r.begin(saved, set, backend); err != nil {
		return last, r.folder.explain(err)
	}
	if err = r.train(ctx); err == nil && r.meter.MeteredSteps > 0 {
		r.screen.printf("Energy: %s", r.meter.energy(r.done))
	}
	return r.folder.journal.last, r.folder.explain(err)
}

// load takes all the device memory that the run needs, so that a lack of it shows before training starts.
func (r *run) load(c Config, set *dataset.Set, backend graph.Backend) error {
	clips, err := newSampler(c, set, r.screen.warn)
	if err != nil {
		return err
	}
	if r.trainer, err = newTrainer(c, set.Classes, clips, backend); err != nil || len(set.Validation.Recordings) == 0 {
		return err
	}
	m, err := r.model()
	if err != nil {
		return err
	}
	r.validator, err = newValidator(m, set.Validation, backend)
	return r.explain(err, backend)
}

func (r *run) unload() {
	if r.validator != nil {
		_ = r.validator.Close() // the results are saved, and an earlier error says more
	}
	if r.trainer != nil {
		_ = r.program.Close()
	}
}

// begin restores the saved state, or saves the first, and brings the folder's other files into line with it.
func (r *run) begin(saved *checkpoint, set *dataset.Set, backend graph.Backend) (err error) {
	r.folder.removeDebris()
	if saved == nil {
		if saved, err = r.checkpoint(); err == nil {
			err = r.folder.addCheckpoint(saved)
		}
	} else {
		err = r.resume(saved)
	}
	if err != nil {
		return err
	}
	r.saved, r.recorded = saved.position, saved.Recorded
	if err := r.describe(saved, set, backend); err != nil {
		return err
	}
	if err := r.folder.openJournal(saved); err != nil {
		return err
	}
	r.meter = startMeter(r.folder.path(usageFile), sizeOf(r.spec), backend, r.done, r.screen.warn)
	r.announce()
	return r.reviewModel()
}

func (r *run) resume(saved *checkpoint) error {
	if err := saved.load(r.trainer); err != nil {
		return fmt.Errorf("cannot resume: %w", err)
	}
	if saved.instead == nil {
		return nil
	}
	r.screen.warn(fmt.Sprintf("%v; going on from the checkpoint before it, of step %d", saved.instead, saved.Step))
	return os.Rename(saved.path, r.folder.path(checkpointFile)) // lest the damaged one take its place at the next save
}

func (r *run) hasFinished() bool { return r.recorded == r.schedule.steps }

// describe writes what says how the run was made.
func (r *run) describe(saved *checkpoint, set *dataset.Set, backend graph.Backend) error {
	var changes []string
	if !r.hasFinished() {
		if _, changes = saved.changed(r.config); changes != nil {
			r.screen.printf("Settings: %s", strings.Join(changes, "; "))
		}
		if err := r.folder.sign(thisBuild(backend.Name()), r.done); err != nil {
			return err
		}
	}
	if changes != nil || !r.folder.has(configFile) {
		text, err := r.config.TOML()
		if err == nil {
			err = writeFile(r.folder.path(configFile), []byte(text))
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(r.folder.keepInventory(set), set.Validation.KeepHeldOut(r.folder.dir))
}

// reviewModel leaves the run's last model alone, as it may have been tuned, even if the last steps must be repeated.
// It restores one that is lost or older than the run.
func (r *run) reviewModel() error {
	m, err := model.Load(r.folder.dir)
	if r.done < r.schedule.steps {
		if err != nil || reflect.DeepEqual(m.PostProcessing, metrics.DefaultPostProcessing()) {
			return nil
		}
		if r.keepsModel = m.Steps == r.schedule.steps; r.keepsModel {
			r.screen.printf("The model is the run's last, and tuned, so it is kept.")
		} else {
			r.screen.warn("the model was tuned, and training replaces it: tune again afterwards")
		}
		return nil
	}
	if !r.folder.has(model.FileName) || err == nil && m.Steps < r.done {
		r.screen.printf("Restoring its last model from the checkpoint.")
		if m, err = r.model(); err != nil {
			return err
		}
		return m.Save(r.folder.dir)
	}
	if err != nil {
		return fmt.Errorf("%w; remove it and repeat the command, to restore it from the checkpoint", err)
	}
	return nil
}

func (r *run) announce() {
	steps := r.schedule.steps
	if r.hasFinished() {
		r.screen.printf("The run in %s has already finished its %d steps.", r.folder.dir, steps)
		return
	}
	names := make([]string, len(r.terms))
	for i, t := range r.terms {
		names[i] = t.name
	}
	r.screen.printf("Data: %s", r.data.Summary)
	r.screen.printf("Classes: %s", wording.Abridge(r.spec.Classes))
	if first := r.config.init; first.model != nil {
		r.screen.printf("Starting from %s, where %s", first.path, first.describeClasses(r.spec.Classes))
	}
	r.screen.printf("Network: %s at %d Hz, with a score every %g ms", r.config.Model, r.spec.Features.Rate,
		math.Round(1e5*float64(r.spec.FrameSamples())/float64(r.spec.Features.Rate))/100)
	r.screen.printf("Size: %s", r.meter.Size)
	r.screen.printf("Training by %s: %d steps, %d to an epoch, each on %d frame-labelled, %d weak and %d unlabelled clips",
		r.config.Method, steps, r.schedule.epochSteps, r.strong, r.weak, r.unlabeled)
	r.screen.printf("Losses: %s", strings.Join(names, ", "))
	for _, p := range r.heard() {
		if drawn := p.perStep * steps; drawn > 0 && drawn < len(p.clips) {
			r.screen.warn(fmt.Sprintf("the run is so short that it draws only %d of the %d %s clips: raise --steps", drawn, len(p.clips), p.name))
		}
	}
	if r.done > 0 {
		r.screen.printf("Resuming after step %d", r.done)
	}
}
