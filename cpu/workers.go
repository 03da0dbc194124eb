package cpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/resct/resct-gpu/internal/simd"
)

// worker is what one thread computes with.
type worker struct {
	simd.Unit
	persistentMemory, sharedMemory, privateMemory []float32
	tallies                                       [2]tally // of the current task
	repeated                                      repeated
	firstProduced                                 int // the position at which the latest tile of a fused producer starts
}

// task is one part of a stage.
type task struct {
	run   func(w *worker, part int)
	part  int
	taken uint32 // the last run in which a worker took it
}

// workerPool runs stages of tasks, one after another. Each worker starts with its own share of a stage's tasks, whose
// clips are in its cache, and then steals from the others. No task is assigned in advance, so a worker that is asleep
// or descheduled does not delay the rest.
type workerPool struct {
	stages [][]task
	loops  []func() // one for each worker
	runs   uint32

	stage, done atomic.Int64 // the current one, and how many of its tasks are done
	mutex       sync.Mutex
	progress    sync.Cond
	working     sync.WaitGroup
}

// spinTime is how long a worker polls before it sleeps: about one tile's work, which is the usual wait.
const spinTime = 100 * time.Microsecond

func newWorkerPool(workers []*worker, stages [][]task) *workerPool {
	p := &workerPool{stages: stages}
	p.progress.L = &p.mutex
	for i, w := range workers {
		p.loops = append(p.loops, func() {
			defer p.working.Done()
			for stage := p.await(0); stage < len(stages); stage = p.await(stage + 1) {
				count := len(stages[stage])
				w.WithoutDenormals(func() { p.drain(w, stages[stage], i*count/len(workers), (i+1)*count/len(workers)) })
			}
		})
	}
	return p
}

func (p *workerPool) run() {
	p.runs++
	p.stage.Store(0)
	p.working.Add(len(p.loops))
	for _, loop := range p.loops[1:] {
		go loop()
	}
	p.loops[0]()
	p.working.Wait()
}

// await waits until the given stage or a later one has begun, and returns the current stage.
func (p *workerPool) await(stage int) int {
	blocked := func() bool { return int(p.stage.Load()) < stage }
	for start := time.Now(); blocked(); {
		if time.Since(start) > spinTime {
			p.mutex.Lock()
			for blocked() {
				p.progress.Wait()
			}
			p.mutex.Unlock()
		}
	}
	return int(p.stage.Load())
}

// drain runs a worker's own share of the tasks in order. It then steals the rest in reverse, to meet their owners last.
func (p *workerPool) drain(w *worker, tasks []task, from, to int) {
	for i := from; i < to; i++ {
		p.try(w, &tasks[i], len(tasks))
	}
	for i := range len(tasks) - (to - from) {
		p.try(w, &tasks[(from-1-i+len(tasks))%len(tasks)], len(tasks))
	}
}

// try runs a task unless it is taken. The last task to finish starts the next stage.
func (p *workerPool) try(w *worker, t *task, count int) {
	if atomic.LoadUint32(&t.taken) == p.runs || atomic.SwapUint32(&t.taken, p.runs) == p.runs {
		return
	}
	t.run(w, t.part)
	if int(p.done.Add(1)) == count {
		p.done.Store(0)
		p.mutex.Lock()
		p.stage.Add(1)
		p.progress.Broadcast()
		p.mutex.Unlock()
	}
}
