package metrics

import "slices"

// matching is a maximum matching of a bipartite graph whose vertices come and go. One vertex more or less changes
// its size by at most one, and any augmenting path then starts at that vertex or at its former mate.
type matching struct {
	vertices []vertex
	trail    []int32 // the visited vertices
}

type vertex struct {
	neighbours []int32
	mate       int32
	visited    bool
	enabled    bool
}

const noMate = -1

// reset leaves the given number of enabled vertices and no edges.
func (m *matching) reset(vertices int) {
	m.vertices, m.trail = m.vertices[:0], m.trail[:0]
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

// enable returns the number of pairs gained. Vertices that are enabled must all be on one side of the graph.
func (m *matching) enable(v int32) int32 {
	m.vertices[v].enabled = true
	before := len(m.trail)
	if !m.augment(v) {
		return 0 // the visited vertices stay marked, since no path can lead through them until a pair is broken
	}
	m.unmark(before)
	return 1
}

// disable returns the number of pairs lost.
func (m *matching) disable(v int32) int32 {
	mate := m.vertices[v].mate
	m.vertices[v].enabled, m.vertices[v].mate = false, noMate
	if mate == noMate {
		return 0
	}
	m.vertices[mate].mate = noMate
	kept := m.augment(mate)
	m.unmark(0)
	return oneIf(!kept)
}

func (m *matching) unmark(from int) {
	for _, v := range m.trail[from:] {
		m.vertices[v].visited = false
	}
	m.trail = m.trail[:from]
}

// augment finds v a new mate, preferring a free one, which keeps paths short.
func (m *matching) augment(v int32) bool {
	for _, wantFree := range [...]bool{true, false} {
		for _, id := range m.vertices[v].neighbours {
			other := &m.vertices[id]
			if !other.enabled || other.visited || wantFree != (other.mate == noMate) {
				continue
			}
			other.visited, m.trail = true, append(m.trail, id)
			if wantFree || m.augment(other.mate) {
				other.mate, m.vertices[v].mate = v, id
				return true
			}
		}
	}
	return false
}
