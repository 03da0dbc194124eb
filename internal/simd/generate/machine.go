package main

// operation is a vector instruction of two operands that every machine has.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	maximum // passes on a NaN of the first operand
	minimum // likewise
	addBits
	subBits
	mulBits
	xorBits
	dotShorts // the sum of the two products of int16 in each lane
	andBits
	maxBits // of signed integers
)

// conversion is a vector instruction of one operand.
type conversion int

const (
	root conversion = iota
	floor
	toInteger
	toFloat
)

type shift int

const (
	left shift = iota
	right
	rightSigned
)

// comparison is false if a float is NaN.
type comparison int

const (
	less comparison = iota
	lessOrEqual
	lessBits // of signed integers
)

// register is a vector register that a machine has yet to allocate.
type register any

// instructionSet writes the loops of two kinds of function, and hands each body a machine to fill them with.
type instructionSet interface {
	// eachStep covers the argument size. It calls body for each kind of step, which takes at most height rows.
	eachStep(height int, body func(s step))
	// product covers the argument rows, a tile at a time.
	product(shape tileShape, body func(m tileMachine))
}

// tileShape is the rows and vectors of a tile of a product.
type tileShape struct {
	kind          productKind
	height, width int
	unroll        int  // terms in a pass of the inner loop, which fetches one line of each stream
	longRuns      bool // sums integers for as long as the argument run says, on a machine with no adders to spare
}

// productKind is the name of a Kind.
type productKind string

const (
	dense           productKind = "Dense"
	shortDense      productKind = "shortDense"
	depthwise       productKind = "Depthwise"
	bfloat16Pairs   productKind = "BFloat16Pairs"
	int16Pairs      productKind = "Int16Pairs"
	shortInt16Pairs productKind = "shortInt16Pairs"
)

func (k productKind) isInteger() bool { return k == int16Pairs || k == shortInt16Pairs }

// machine writes vector instructions. The arguments of the function are called by their names.
type machine interface {
	// when runs body if an argument is true or present.
	when(argument string, body func())
	load(at location) register
	store(at location, x register)
	// element broadcasts one number of a matrix, counted from the start of the step's first row.
	element(matrix string, index int) register
	// prefetch asks for the memory that lies some bytes past a location.
	prefetch(at location, bytes int)
	// scalar broadcasts an argument of 32 bits.
	scalar(argument string) register
	constant(bits uint32) register
	// columns holds the numbers of the step's columns, as integers.
	columns() register

	move(to, from register)
	clone(x register) register
	apply(op operation, x, y register) register
	convert(op conversion, x register) register
	shift(op shift, x register, bits int) register
	// mulAdd is x·y + z. It may overwrite x if that is not used again.
	mulAdd(x, y, z register, lastUse bool) register
	// choose is yes where x and y compare so, and no elsewhere.
	choose(op comparison, x, y, yes, no register) register
}

// tileMachine is a machine inside a product, where a location's plane is a vector of the tile.
type tileMachine interface {
	machine
	// eachTerm loops over the terms. Its body may load b, and reach a through factor. In a product of integers it takes
	// several terms at once, which a location's row and a factor's plane then count.
	eachTerm(body func())
	// factor is what a row of a holds for the term: one number or, if the product is depthwise, a vector.
	factor(row, plane int) register
	accumulate(sum, factor, b register)
	// finish calls body for a last vector that is whole and for one that is not, and for each type of c. It may reach
	// c, scale, sum and squares.
	finish(body func())
}

// runMachine is a tileMachine that takes the terms in runs.
type runMachine interface {
	// eachRun loops over the runs, in each of which body calls eachTerm. Then comes resume, unless the run is the first,
	// and suspend, unless it is the last. Those two may reach partial.
	eachRun(body, resume, suspend func())
}

// expMachine is a machine with instructions for the parts of an exponential.
type expMachine interface {
	// fraction is x − floor(x), and scale is y·2^floor(x).
	fraction(x register) register
	scale(y, x register) register
}

// integerMachine is a machine with products of int16.
type integerMachine interface {
	// as runs body, whose loads and stores take memory as the given type.
	as(element elementType, body func())
}

// halfMachine is a machine that can hold bfloat16 in memory.
type halfMachine interface {
	integerMachine
	// byType runs body as the type that a Mixed argument turns out to have.
	byType(argument string, body func())
}

type elementType int

const (
	float32s elementType = iota
	bfloat16s
	int16s // only stored
)

// location is the columns of a step, in one of its rows of a matrix or in a slice.
type location struct {
	argument   string
	row, plane int
}
