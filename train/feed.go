package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
)

// draws are the random choices of one step, beside its clips.
type draws struct {
	dropoutKey  [2]uint32
	blend       features.Blend
	resolutions [][]features.Resolution // by view and row
	random      *rand.Rand              // for those of the method and the distortions
}

// A turn is a step being prepared on the host. A method may replace its clips.
type turn struct {
	draws
	program *graph.Program
	clips   []dataset.Clip
	work    sync.WaitGroup // one core cannot feed a GPU, least of all when pages must come from disk
}

// draw depends on the seed and the step's number alone.
func (s *step) draw(number int) draws {
	random := randomFor(s.config.Seed, forSteps, number)
	d := draws{
		random:      random,
		dropoutKey:  [2]uint32{random.Uint32(), random.Uint32()},
		blend:       s.config.Mixup.Draw(random, s.strong, s.weak, s.unlabeled),
		resolutions: make([][]features.Resolution, len(s.views)),
	}
	if len(s.views) == 1 { // only methods with two views mix the unlabelled clips
		slices.Sort(d.blend.Partners[s.labelled():])
	}
	for i, v := range s.views {
		for range v.size() {
			d.resolutions[i] = append(d.resolutions[i], v.policy.Draw(s.spec.Features.Reference(), random))
		}
	}
	return d
}

// feed sets every input of the next run. It is all that the host does for a step.
func (s *step) feed(p *graph.Program, clips []dataset.Clip, d draws, plan schedule, number int) {
	t := &turn{draws: d, program: p, clips: clips}
	for _, prepare := range s.preparations {
		prepare(t)
	}
	clips = t.clips[:s.clips()]
	audio := graph.Fill[int16](p, s.audio)
	defer t.work.Wait()
	for i, clip := range clips {
		t.work.Go(func() { copy(audio[i*len(clip.Samples):], clip.Samples) })
	}

	for i, v := range s.views {
		rows := v.Rows(p)
		for row, resolution := range d.resolutions[i] {
			rows[row] = s.spec.Features.Row(v.from+row, clips[v.from+row].Gain, resolution)
		}
		v.mix.Fill(p, d.blend)
		v.Distort(p, d.random)
	}
	markClips(graph.Fill[float32](p, s.labels.clips), clips[:s.labelled()], len(s.spec.Classes))
	if s.strong > 0 {
		s.markFrames(graph.Fill[float32](p, s.labels.frames), clips[:s.strong])
	}
	copy(graph.Fill[uint32](p, s.dropoutKey), d.dropoutKey[:])

	done := float64(number)
	graph.Fill[float32](p, s.ramp)[0] = float32(s.config.TeacherWeight * plan.ramp(number))
	graph.Fill[graph.AdamWRates](p, s.rates)[0] = graph.AdamWRates{
		LearningRate:       float32(s.config.LearningRate * plan.rate(number)),
		MeanCorrection:     float32(1 - math.Pow(beta1, done)),
		VarianceCorrection: float32(1 - math.Pow(beta2, done)),
		AverageShare:       float32(plan.teacherShare(number)),
	}
}

func markClips(labels []float32, clips []dataset.Clip, classes int) {
	clear(labels)
	for i, clip := range clips {
		for _, class := range clip.Tags {
			labels[i*classes+class] = 1
		}
	}
}

// markFrames marks every frame that an event touches. A network's frames may end before the clip does.
func (s *step) markFrames(labels []float32, clips []dataset.Clip) {
	clear(labels)
	frames, frameSamples, classes := s.spec.Frames(), s.spec.FrameSamples(), len(s.spec.Classes)
	for i, clip := range clips {
		for _, e := range clip.Events {
			for frame := e.Onset / frameSamples; frame < frames && frame*frameSamples < e.Offset; frame++ {
				labels[(i*frames+frame)*classes+e.Class] = 1
			}
		}
	}
}
