package graphtest

import (
	"math"

	"github.com/resct/resct-gpu/graph"
)

// rowAtStep is the row of [clip, time] at which a direction takes a step.
func rowAtStep(direction, clip, step, steps int) int {
	if direction == 1 {
		step = steps - 1 - step
	}
	return clip*steps + step
}

func (o *oracle) gru(op *graph.GRU) {
	clips, steps, units := op.Out.Shape[0], op.Out.Shape[1], op.Out.Shape[2]/2
	out := make([]float64, op.Out.Size())
	for direction, s := range op.Directions {
		products, inputBias := o.load(s.Products), o.load(s.InputBias)
		gates, previous := make([]float64, clips*steps*4*units), make([]float64, clips*steps*units)
		for clip := range clips {
			h := make([]float64, units)
			for step := range steps {
				row := rowAtStep(direction, clip, step, steps)
				x := tabulate(3*units, func(i int) float64 { return products[row*3*units+i] + inputBias[i] })
				y := linear(h, o.load(s.Hidden), o.load(s.HiddenBias))
				copy(previous[row*units:], h)
				for u := range units {
					r, z := sigmoid(x[u]+y[u]), sigmoid(x[units+u]+y[units+u])
					n := math.Tanh(x[2*units+u] + r*y[2*units+u])
					h[u] = (1-z)*n + z*h[u]
					for k, saved := range []float64{r, z, n, y[2*units+u]} {
						gates[(row*4+k)*units+u] = saved
					}
				}
				copy(out[(row*2+direction)*units:], h)
			}
		}
		o.putCoarse("Gates", s.Gates, gates)
		o.putCoarse("Previous", s.Previous, previous)
	}
	o.putCoarse("Out", op.Out, out)
}

func (o *oracle) gruGrad(op *graph.GRUGrad) {
	clips, steps, units := op.D.Shape[0], op.D.Shape[1], op.D.Shape[2]/2
	dOut := o.load(op.D)
	for direction, s := range op.Directions {
		weight, gates, previous := o.load(s.Hidden), o.load(s.Gates), o.load(s.Previous)
		dX, dY := make([]float64, s.DX.Size()), make([]float64, s.DY.Size())
		for clip := range clips {
			dh := make([]float64, units)
			for step := steps - 1; step >= 0; step-- {
				row := rowAtStep(direction, clip, step, steps)
				dx, dy, saved := dX[row*3*units:], dY[row*3*units:], gates[row*4*units:]
				for u := range units {
					r, z, n, y := saved[u], saved[units+u], saved[2*units+u], saved[3*units+u]
					d := dh[u] + dOut[(row*2+direction)*units+u]
					dn := d * (1 - z) * (1 - n*n)
					dx[u], dx[units+u], dx[2*units+u] = dn*y*r*(1-r), d*(previous[row*units+u]-n)*z*(1-z), dn
					dy[u], dy[units+u], dy[2*units+u] = dx[u], dx[units+u], dn*r
					dh[u] = d * z
				}
				for u := range units {
					dh[u] += total(3*units, func(k int) float64 { return dy[k] * weight[k*units+u] })
				}
			}
		}
		o.putCoarse("DX", s.DX, dX)
		o.putCoarse("DY", s.DY, dY)
	}
}
