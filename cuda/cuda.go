// Package cuda is the backend for NVIDIA GPUs from Ampere on. It turns a plan into launches of the kernels in package
// kernels and captures them as one CUDA graph. It needs the build tag "cuda"; without it, [Open] says so.
package cuda

// Info describes a GPU.
type Info struct {
	Name, Capability, Driver string
	FreeBytes, TotalBytes    int
}
