// Package kernels holds the CUDA sources and embeds what nvcc makes of them. The PTX is committed, so that building
// needs no nvcc; `make ptx` renews it.
package kernels

import (
	"embed"
	"fmt"
)

//go:embed ptx
var compiled embed.FS

// PTX returns the portable code of one source file, named without its extension.
func PTX(family string) ([]byte, error) { return compiled.ReadFile("ptx/" + family + ".ptx") }

// Cubin returns a source file's machine code for one compute capability, if `make cubins` ran before the build. It
// spares the driver from compiling the PTX.
func Cubin(family string, major, minor int) ([]byte, error) {
	return compiled.ReadFile(fmt.Sprintf("ptx/%s.sm_%d%d.cubin", family, major, minor))
}
