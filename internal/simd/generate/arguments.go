package main

import (
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
)

// The arguments of the function being written. They lie alike on amd64 and arm64.
var (
	signature     *gotypes.Signature
	argumentNames []string
	mixed         map[string]bool // declared as Mixed
)

// entryBytes is the size of a Row or a Term: two offsets of four bytes.
const entryBytes = 8

func argument(name string) gotypes.Component { return signature.Params().Lookup(name) }

func field(name, field string) gotypes.Component { return argument(name).Field(field) }

func streamField(i int, field string) operand.Mem {
	return address(argument("ahead").Index(i).Field(field))
}

func address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// pointer is where the address of a matrix's or a slice's data is kept. Of any other argument it is the value.
func pointer(name string) (at operand.Mem, isMatrix, isPointer bool) {
	if basic, err := field(name, "Data").Base().Resolve(); err == nil {
		return basic.Addr, true, true
	}
	if basic, err := argument(name).Base().Resolve(); err == nil {
		return basic.Addr, false, true
	}
	return address(argument(name)), false, false
}

func base(name string) operand.Mem {
	at, _, _ := pointer(name)
	return at
}
