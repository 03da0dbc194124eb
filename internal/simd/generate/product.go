package main

// multiply describes a tile of a product, whose sums stay in registers through all the terms.
func (shape tileShape) multiply(m tileMachine) {
	s, sums := step{m, shape.height}, make([]vector, shape.width)
	sum := func() {
		for j := range sums {
			sums[j] = s.filled(0)
		}
		m.eachTerm(func() { shape.add(m, sums) })
	}
	if shape.longRuns {
		sumRuns(m, sums, sum)
	} else {
		sum()
	}

	m.finish(func() {
		if shape.kind.isInteger() {
			for j, sum := range sums {
				scale := s.slice("scale", j)
				for _, x := range sum.rows {
					m.move(x, m.apply(mul, x, scale.row(0)))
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

// sumRuns sums each run as integers, and adds the runs in float32. Their total waits in memory, to spare the registers.
func sumRuns(m tileMachine, sums []vector, sum func()) {
	each := func(visit func(x register, at location)) {
		for j, sum := range sums {
			for i, x := range sum.rows {
				visit(x, location{argument: "partial", plane: j*len(sum.rows) + i})
			}
		}
	}
	m.(runMachine).eachRun(func() {
		sum()
		each(func(x register, _ location) { m.move(x, m.convert(toFloat, x)) })
	}, func() {
		each(func(x register, at location) { m.move(x, m.apply(add, x, m.load(at))) })
	}, func() {
		each(func(x register, at location) { m.store(at, x) })
	})
}

func (shape tileShape) add(m tileMachine, sums []vector) {
	if shape.kind.isInteger() && !shape.longRuns {
		shape.addRun(m, sums)
	} else {
		shape.addTerms(m, sums)
	}
}

func (shape tileShape) loadB(m tileMachine, term int) (b []register) {
	for j := range shape.width {
		b = append(b, m.load(location{argument: "b", row: term, plane: j}))
	}
	return b
}

// terms is the number that the kernel takes at once. They are adjacent in a.
func (shape tileShape) terms() int {
	if shape.kind.isInteger() {
		return runStep
	}
	return 1
}

func (shape tileShape) addTerms(m tileMachine, sums []vector) {
	for term := range shape.terms() {
		b := shape.loadB(m, term)
		for i := range shape.height {
			var a register
			for j, sum := range sums {
				if j == 0 || shape.kind == depthwise {
					a = m.factor(i, term+j)
				}
				m.accumulate(sum.rows[i], a, b[j])
			}
		}
	}
}

// runStep is RunStep of package simd.
const runStep = 4

// addRun sums the shortest run as integers. It is then added in float32, by execution units that are otherwise idle.
func (shape tileShape) addRun(m tileMachine, sums []vector) {
	var b [runStep][]register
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
