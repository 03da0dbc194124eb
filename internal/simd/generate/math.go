package main

import (
	"math"
	"slices"
)

// polynomial takes its coefficients from the constant term up.
func (v vector) polynomial(coefficients ...float64) vector {
	sum := v.number(coefficients[len(coefficients)-1])
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		sum = sum.mulAddInPlace(v, v.number(c))
	}
	return sum
}

// roughly is set while the kernels of Kernels.Rough are written.
var roughly bool

// expPlus is exp(v·factor) + term.
func (v vector) expPlus(factor, term float64) vector {
	// Minimax fits of 2^x on [0, 1] that are exact at 0. Their relative errors are below 9e-5 and 1e-7.
	power := func(x vector) vector {
		if roughly {
			return x.polynomial(1, 0.695116786, 0.227644991, 0.077067042)
		}
		return x.polynomial(1, 0.693151312, 0.24016445, 0.0557999137, 0.00901702952, 0.00186713045)
	}
	x := v.mul(v.number(factor * math.Log2E))
	if m, ok := v.machine.(expMachine); ok {
		y := power(x.each(func(i int) register { return m.fraction(x.row(i)) }))
		return y.each(func(i int) register { return m.scale(y.row(i), x.row(i)) }).add(v.number(term))
	}
	x = x.apply(maximum, v.number(-127)).apply(minimum, v.number(128))
	whole := x.convert(floor)
	// Adding 2²³ leaves the biased exponent in the low bits.
	return power(x.sub(whole)).mulAddInPlace(whole.add(v.number(1<<23+127)).shift(left, 23), v.number(term))
}

func (v vector) exp(factor float64) vector { return v.expPlus(factor, 0) }

// divisor is the reciprocal of sigmoid(v·factor).
func (v vector) divisor(factor float64) vector { return v.expPlus(-factor, 1) }

// into is x/v.
func (v vector) into(x float64) vector { return v.number(x).div(v) }

func (v vector) sigmoid() vector { return v.divisor(1).into(1) }

func (v vector) silu() vector { return v.div(v.divisor(1)) }

func (v vector) tanh() vector { return v.divisor(2).into(2).sub(v.number(1)) }

func (v vector) magnitude() vector { return v.apply(andBits, v.bits(1<<31-1)) }

func (v vector) complement() vector { return v.number(1).sub(v) }

// log1p is log(1 + v) for v from −1/2 to 1, by the series of 2·atanh(v/(2 + v)).
func (v vector) log1p() vector {
	s := v.div(v.add(v.number(2)))
	return s.mul(s).polynomial(2, 2./3, 2./5, 2./7, 2./9, 2./11, 2./13).mul(s)
}

func (v vector) log() vector {
	exponent := v.apply(subBits, v.number(math.Sqrt2/2)).shift(rightSigned, 23)
	mantissa := v.apply(subBits, exponent.shift(left, 23))
	y := exponent.convert(toFloat).mulAddInPlace(v.number(math.Ln2), mantissa.sub(v.number(1)).log1p())
	y = v.choose(less, v.number(math.Inf(1)), y, v)
	y = v.choose(less, v.number(0x1p-126), v.number(math.Inf(-1)), y)
	return v.choose(less, v.number(0), v.number(math.NaN()), y)
}

func (v vector) softplus() vector {
	tail := v.apply(maximum, v.number(0).sub(v)).exp(-1).log1p()
	return v.apply(maximum, v.number(0)).add(tail)
}

func (v vector) min(y vector) vector { return y.choose(lessOrEqual, y, v.apply(minimum, y), y) }

func (v vector) max(y vector) vector { return y.choose(lessOrEqual, y, v.apply(maximum, y), y) }

func (v vector) greater(y vector) vector {
	return y.choose(less, v, v.number(1), v.choose(lessOrEqual, y, v.number(0), v.add(y)))
}

// scramble is the finaliser of MurmurHash3.
func (v vector) scramble() vector {
	v = v.apply(xorBits, v.shift(right, 16)).apply(mulBits, v.bits(0x85ebca6b))
	v = v.apply(xorBits, v.shift(right, 13)).apply(mulBits, v.bits(0xc2b2ae35))
	return v.apply(xorBits, v.shift(right, 16))
}

// pair is a complex vector.
type pair struct{ re, im vector }

func (p pair) add(q pair) pair { return pair{p.re.add(q.re), p.im.add(q.im)} }

func (p pair) sub(q pair) pair { return pair{p.re.sub(q.re), p.im.sub(q.im)} }

func (p pair) mul(q pair) pair {
	return pair{p.re.mul(q.re).sub(p.im.mul(q.im)), p.re.mulAdd(q.im, p.im.mul(q.re))}
}
