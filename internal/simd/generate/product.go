package main

// multiply describes a tile of a product, whose sums stay in registers through all the terms.
func (shape tileShape) multiply(m tileMachine) {
	s := step{m, shape.height}
	zero := m.constant(0)
	sums := make([]vector, shape.width)
	for j := range sums {
		sums[j].machine = m
		for range shape.height {
			sums[j].rows = append(sums[j].rows, m.clone(zero))
		}
	}

	m.eachTerm(func() {
		if shape.kind == int16Pairs {
			shape.addRun(m, sums)
		} else {
			shape.addTerm(m, sums)
		}
	})

	m.finish(func() {
		if shape.kind == int16Pairs {
			for j, sum := range sums {
				scale := m.load(location{argument: "scale", plane: j})
				for _, x := range sum.rows {
					m.move(x, m.apply(mul, x, scale))
				}
			}
		}
		m.when("accumulate", func() {
			for j, sum := range sums {
				for i, x := range sum.rows {
					m.move(x, m.apply(add, x, m.load(location{argument: "c", row: i, plane: j})))
				}
			}
		})
		for j, sum := range sums {
			s.write("c", j, sum)
		}
		m.when("sum", func() {
			for j := range sums {
				addMoments(s, j)
			}
		})
	})
}

func (shape tileShape) loadB(m tileMachine, term int) (b []register) {
	for j := range shape.width {
		b = append(b, m.load(location{argument: "b", row: term, plane: j}))
	}
	return b
}

func (shape tileShape) addTerm(m tileMachine, sums []vector) {
	b := shape.loadB(m, 0)
	for i := range shape.height {
		var a register
		for j, sum := range sums {
			if j == 0 || shape.kind == depthwise {
				a = m.factor(i, j)
			}
			m.accumulate(sum.rows[i], a, b[j])
		}
	}
}

// integerRun is IntegerRun of package simd.
const integerRun = 4

// addRun sums a run of terms as integers. The run is then added in float32, by execution units that are otherwise idle.
func (shape tileShape) addRun(m tileMachine, sums []vector) {
	var b [integerRun][]register
	for term := range b {
		b[term] = shape.loadB(m, term)
	}
	for i := range shape.height {
		runs := make([]register, shape.width)
		for term := range b {
			a := m.factor(i, term)
			for j := range runs {
				if term == 0 {
					runs[j] = m.apply(dotShorts, a, b[term][j])
				} else {
					m.accumulate(runs[j], a, b[term][j])
				}
			}
		}
		for j, run := range runs {
			m.move(sums[j].rows[i], m.apply(add, sums[j].rows[i], m.convert(toFloat, run)))
		}
	}
}

// addMoments reads c back, since storing may have rounded it.
func addMoments(s step, plane int) {
	stored := func(row int) vector { return s.uniform(s.load(location{argument: "c", row: row, plane: plane})) }
	total := stored(0)
	squares := total.mul(total)
	for row := 1; row < s.rows; row++ {
		x := stored(row)
		total, squares = total.add(x), x.mulAdd(x, squares)
	}
	s.write("sum", plane, total.add(s.slice("sum", plane)))
	s.write("squares", plane, squares.add(s.slice("squares", plane)))
}
