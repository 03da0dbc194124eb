package main

import "math"

// step is one pass of a kernel's loop.
type step struct {
	machine
	rows int
}

// vector is one register for each row of a step, or one for them all. Their instructions alternate, which hides the
// latency of long chains.
type vector struct {
	machine machine
	rows    []register
}

func (s step) uniform(x register) vector { return vector{s.machine, []register{x}} }

// filled has a register of its own for each row.
func (s step) filled(value float32) vector {
	v, x := vector{machine: s.machine}, s.constant(math.Float32bits(value))
	for range s.rows {
		v.rows = append(v.rows, s.clone(x))
	}
	return v
}

func (s step) matrix(name string, plane int) vector {
	return s.read(location{argument: name, plane: plane})
}

// lookAhead is how many bytes ahead a stream is fetched. Steps of several rows jump about too much for the processor
// to do so by itself.
const lookAhead = 16 << 10

// stream is matrix with prefetching, for data that comes from main memory.
func (s step) stream(name string) vector { return s.read(location{argument: name}, lookAhead) }

// typed runs body for each type that an argument may have on this machine.
func (s step) typed(argument string, body func()) {
	if m, ok := s.machine.(halfMachine); ok && mixed[argument] {
		m.byType(argument, body)
	} else {
		body()
	}
}

// read loads the step's rows, and asks for the memory that lies each of some distances past them.
func (s step) read(at location, ahead ...int) vector {
	v := vector{machine: s.machine}
	s.typed(at.argument, func() {
		for at.row = range s.rows {
			for _, bytes := range ahead {
				s.prefetch(at, bytes)
			}
			if x := s.load(at); len(v.rows) < s.rows {
				v.rows = append(v.rows, x)
			} else {
				s.move(v.rows[at.row], x)
			}
		}
	})
	return v
}

func (s step) slice(name string, plane int) vector {
	return s.uniform(s.load(location{argument: name, plane: plane}))
}

func (s step) write(name string, plane int, v vector) {
	s.typed(name, func() {
		for row, x := range v.rows {
			s.store(location{argument: name, row: row, plane: plane}, x)
		}
	})
}

// fold combines all rows of v into a slice.
func (s step) fold(name string, v vector, combine func(x, y vector) vector) {
	for half := len(v.rows) / 2; half > 0; half = len(v.rows) / 2 {
		v.rows = append(combine(vector{s.machine, v.rows[:half]}, vector{s.machine, v.rows[half : 2*half]}).rows, v.rows[2*half:]...)
	}
	s.write(name, 0, combine(s.slice(name, 0), v))
}

// update replaces v by what change returns, if an argument is true or present.
func (s step) update(v vector, argument string, change func() vector) {
	s.when(argument, func() { v.set(change()) })
}

func (v vector) set(to vector) {
	for row, x := range v.rows {
		v.machine.move(x, to.row(row))
	}
}

func (v vector) row(i int) register { return v.rows[i%len(v.rows)] }

func (v vector) each(f func(i int) register, others ...vector) vector {
	rows := len(v.rows)
	for _, other := range others {
		rows = max(rows, len(other.rows))
	}
	out := vector{machine: v.machine}
	for i := range rows {
		out.rows = append(out.rows, f(i))
	}
	return out
}

func (v vector) bits(bits uint32) vector {
	return vector{v.machine, []register{v.machine.constant(bits)}}
}

func (v vector) number(x float64) vector { return v.bits(math.Float32bits(float32(x))) }

func (v vector) apply(op operation, y vector) vector {
	return v.each(func(i int) register { return v.machine.apply(op, v.row(i), y.row(i)) }, y)
}

func (v vector) add(y vector) vector { return v.apply(add, y) }
func (v vector) sub(y vector) vector { return v.apply(sub, y) }
func (v vector) mul(y vector) vector { return v.apply(mul, y) }
func (v vector) div(y vector) vector { return v.apply(div, y) }

func (v vector) mulAdd(y, z vector) vector {
	return v.each(func(i int) register { return v.machine.mulAdd(v.row(i), y.row(i), z.row(i), false) }, y, z)
}

// mulAddInPlace is mulAdd for a v that is not used again.
func (v vector) mulAddInPlace(y, z vector) vector {
	if len(v.rows) < max(len(y.rows), len(z.rows)) {
		return v.mulAdd(y, z)
	}
	return v.each(func(i int) register { return v.machine.mulAdd(v.row(i), y.row(i), z.row(i), true) })
}

func (v vector) convert(op conversion) vector {
	return v.each(func(i int) register { return v.machine.convert(op, v.row(i)) })
}

func (v vector) shift(op shift, bits int) vector {
	return v.each(func(i int) register { return v.machine.shift(op, v.row(i), bits) })
}

func (v vector) choose(op comparison, y, yes, no vector) vector {
	return v.each(func(i int) register { return v.machine.choose(op, v.row(i), y.row(i), yes.row(i), no.row(i)) }, y, yes, no)
}
