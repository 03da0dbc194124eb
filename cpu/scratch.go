package cpu

// arena lays out scratch memory, which starts with any contents.
type arena struct{ used, most int }

type region struct{ start, length int }

// A persistent region keeps its contents between runs, a shared one through the stages of one operation, and a private
// one only during one task.
type (
	persistent region
	shared     region
	private    region
)

func (a *arena) take(elements int) region {
	r := region{a.used, elements}
	a.used += padded(elements)
	a.most = max(a.most, a.used)
	return r
}

func (c *compiler) share(elements int) shared    { return shared(c.shared.take(elements)) }
func (c *compiler) reserve(elements int) private { return private(c.private.take(elements)) }

func (r persistent) in(w *worker) []float32 { return w.persistentMemory[r.start:][:r.length] }
func (r shared) in(w *worker) []float32     { return w.sharedMemory[r.start:][:r.length] }
func (r private) in(w *worker) []float32    { return w.privateMemory[r.start:][:r.length] }

func (r private) zeroed(w *worker) []float32 {
	memory := r.in(w)
	clear(memory)
	return memory
}
