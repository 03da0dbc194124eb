package metrics

import "slices"

// matching is a maximum matching of a bipartite graph whose vertices come and go. One vertex more or less changes
// its size by at most one, and any augmenting path then starts at that vertex or at its former mate.
type matching struct {
	vertices []vertex
	search   int32
}

type vertex struct {
	neighbours []int32
	mate       int32
	visited    int32 // the last search that came here
	enabled    bool
}

const noMate = -1

// reset leaves the given number of enabled vertices and no edges.
func (m *matching) reset(vertices int) {
	m.vertices, m.search = m.vertices[:0], 0
	for range vertices {
		v := m.add()
		m.vertices[v].enabled = true
	}
}

// add makes a disabled vertex.
func (m *matching) add() int32 {
	n := len(m.vertices)
	m.vertices = slices.Grow(m.vertices, 1)[:n+1]
	m.vertices[n] = vertex{neighbours: m.vertices[n].neighbours[:0], mate: noMate}
	return int32(n)
}

func (m *matching) link(a, b int32) {
	m.vertices[a].neighbours = append(m.vertices[a].neighbours, b)
	m.vertices[b].neighbours = append(m.vertices[b].neighbours, a)
}

func (m *matching) isMatched(v int32) bool { return m.vertices[v].mate != noMate }

// enable returns the number of pairs gained.
func (m *matching) enable(v int32) int32 {
	m.vertices[v].enabled = true
	m.search++
	return oneIf(m.augment(v))
}

// disable returns the number of pairs lost.
func (m *matching) disable(v int32) int32 {
	mate := m.vertices[v].mate
	m.vertices[v].enabled, m.vertices[v].mate = false, noMate
	if mate == noMate {
		return 0
	}
	m.vertices[mate].mate = noMate
	return 1 - m.enable(mate)
}

// augment finds v a new mate, preferring a free one, which keeps paths short.
func (m *matching) augment(v int32) bool {
	for _, wantFree := range [...]bool{true, false} {
		for _, id := range m.vertices[v].neighbours {
			other := &m.vertices[id]
			if !other.enabled || other.visited == m.search || wantFree != (other.mate == noMate) {
				continue
			}
			if other.visited = m.search; wantFree || m.augment(other.mate) {
				other.mate, m.vertices[v].mate = v, id
				return true
			}
		}
	}
	return false
}
