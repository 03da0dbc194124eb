package simd

// Fastest is the first of the kernels that are [Supported].
func Fastest() *Kernels { return fastest }

var fastest = Supported()[0]

// Rows returns rows of a [Product] that lie at equal steps in A and in C.
func Rows(count, a, c int) []Row {
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = Row{int32(i * a), int32(i * c)}
	}
	return rows
}

// Terms returns terms of a [Product] that lie at equal steps in A and in B.
func Terms(count, a, b int) []Term {
	terms := make([]Term, count)
	for i := range terms {
		terms[i] = Term{int32(i * a), int32(i * b)}
	}
	return terms
}
