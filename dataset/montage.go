package dataset

import (
	"math"
	"slices"
)

const (
	montageScenes = 10
	montageBands  = 6
)

// A montage condenses a long recording into one clip. A clip label holds somewhere in its recording, and on the wrong
// stretch would teach that the background is the class. So the montage keeps one moment of each kind.
type montage struct {
	sceneSamples int
	scenes       []scene // in order of time
	seen         int
}

type scene struct {
	number  int
	samples []float32
	levels  [montageBands]float64 // the logarithm of the energy in each octave
}

func newMontage(clipSamples int) *montage {
	return &montage{sceneSamples: max(clipSamples/montageScenes, 1)}
}

// add takes the next stretch of the recording. When there are too many scenes, the quieter of the two most alike goes.
func (m *montage) add(signal []float32) {
	for samples := range slices.Chunk(signal, m.sceneSamples) {
		if len(samples) < m.sceneSamples/4 {
			break // too short to judge
		}
		m.seen++
		if m.scenes = append(m.scenes, scene{m.seen, slices.Clone(samples), octaveLevels(samples)}); len(m.scenes) > montageScenes {
			i := m.mostRedundant()
			m.scenes = slices.Delete(m.scenes, i, i+1)
		}
	}
}

func (m *montage) mostRedundant() (redundant int) {
	closest := math.Inf(1)
	for i, a := range m.scenes {
		for j, b := range m.scenes[:i] {
			var distance, louder float64
			for band := range a.levels {
				d := a.levels[band] - b.levels[band]
				distance, louder = distance+d*d, louder+d
			}
			if distance < closest {
				closest, redundant = distance, i
				if louder > 0 {
					redundant = j
				}
			}
		}
	}
	return redundant
}

// octaveLevels halves the band again and again, by the sums and differences of neighbours.
func octaveLevels(samples []float32) (levels [montageBands]float64) {
	const floor = 1e-10
	low := slices.Clone(samples)
	for band := range levels {
		var energy float32
		for i := range len(low) / 2 {
			a, b := low[2*i], low[2*i+1]
			low[i], energy = (a+b)/2, energy+(a-b)*(a-b)
		}
		low = low[:len(low)/2]
		levels[band] = math.Log(floor + float64(energy)/float64(len(low)+1))
	}
	return levels
}

// join lays the scenes end to end, and fades at each cut so that it makes no click.
func (m *montage) join(clipSamples int) (clip []float32) {
	for i, s := range m.scenes {
		cut := len(clip)
		clip = append(clip, s.samples...)
		if i == 0 || s.number == m.scenes[i-1].number+1 {
			continue
		}
		fade := m.sceneSamples / 200
		for j := range fade {
			level := float32(j) / float32(fade)
			clip[cut+j] *= level
			clip[cut-1-j] *= level
		}
	}
	return clip[:min(len(clip), clipSamples)]
}
