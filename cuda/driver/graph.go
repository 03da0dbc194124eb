//go:build cuda

package driver

// #include <cuda.h>
import "C"

import "cmp"

// Graph is recorded work that one call replays.
type Graph struct{ handle C.CUgraphExec }

// Capture records, without running it, what enqueue puts on s. Another stream joins the recording by waiting for an
// event recorded on s, and s must wait for it in turn before enqueue returns. Meanwhile this goroutine must not
// allocate, free or wait on the device; others may. After an error the stream can be used again.
func (s *Stream) Capture(enqueue func() error) (*Graph, error) {
	if err := check("cuStreamBeginCapture", C.cuStreamBeginCapture(s.raw(), C.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return nil, err
	}
	enqueueErr := enqueue()
	var recording C.CUgraph
	endErr := check("cuStreamEndCapture", C.cuStreamEndCapture(s.raw(), &recording))
	if endErr == nil {
		defer C.cuGraphDestroy(recording)
	}
	if err := cmp.Or(enqueueErr, endErr); err != nil {
		return nil, err
	}
	var handle C.CUgraphExec
	if err := check("cuGraphInstantiate", C.cuGraphInstantiateWithFlags(&handle, recording, 0)); err != nil {
		return nil, err
	}
	return &Graph{handle}, nil
}

// Launch queues one replay on s.
func (g *Graph) Launch(s *Stream) error {
	return check("cuGraphLaunch", C.cuGraphLaunch(g.handle, s.raw()))
}

// Close releases the graph. Queued replays still run.
func (g *Graph) Close() error {
	return check("cuGraphExecDestroy", C.cuGraphExecDestroy(g.handle))
}
