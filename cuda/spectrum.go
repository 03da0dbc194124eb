//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

var (
	melKernel      = &kernel{family: "spectrum", name: "mel", threads: threads, resident: 2, largeShared: true}
	melPowerKernel = &kernel{family: "spectrum", name: "melPower", threads: threads, resident: 2, largeShared: true}
	decibelsKernel = &kernel{family: "spectrum", name: "decibels", threads: 1024, resident: 1}
)

type melJob struct {
	audio, rows, out                     pointer
	isFloat, samples, sampleRate, hop    int32
	frames, bands                        int32
	framesPerBlock, blocksPerRow, blocks int32
}

func (l *lowering) mel(op *graph.Mel) []job {
	const (
		paddedPoints = 4096 + 4096/16
		together     = 8 // frames that one FFT takes, at the shortest window of the resolution policy
		rounds       = 4 // of blocks: rows differ in cost, and short blocks even that out
	)
	k := melKernel
	if op.Power {
		k = melPowerKernel
	}
	rows, frames, bands := op.Out.Shape[0], op.Out.Shape[1], op.Out.Shape[2]
	shared := 8*paddedPoints + 4*(graph.MaxWindow+bands+3)
	framesPerBlock := together * ceilDiv(rows*frames, together*rounds*l.capacity(k, shared))
	blocksPerRow := ceilDiv(frames, framesPerBlock)
	j := melJob{
		l.address(op.Audio), l.address(op.Rows), l.address(op.Out),
		flag(op.Audio.Type == graph.Float32), int32(op.Audio.Shape[1]), int32(op.SampleRate), int32(op.Hop),
		int32(frames), int32(bands), int32(framesPerBlock), int32(blocksPerRow), int32(rows * blocksPerRow),
	}
	return []job{newJob(k, j, j.blocks, shared)}
}

type decibelsJob struct {
	in, partners, share, out pointer
	floor, ceiling, epsilon  float32
	size, parts, blocks      int32
}

func (l *lowering) decibels(op *graph.Decibels) []job {
	rows := op.In.Shape[0]
	parts := max(1, l.capacity(decibelsKernel, 0)/rows)
	j := decibelsJob{
		l.address(op.In), l.address(op.Partners), l.address(op.Share), l.address(op.Out),
		graph.MinDecibels, graph.MaxDecibels, graph.DecibelEpsilon, int32(op.In.Shape[1:].Size()), int32(parts), int32(rows * parts),
	}
	return []job{newJob(decibelsKernel, j, j.blocks, 0)}
}
