package tree

import "slices"

// pending lays the effects of planned transactions over a Tree that may not
// have applied them yet.
//
// An effect that has been applied equals what the tree holds, so there is no
// hurry to forget it. Effects are kept in two generations, and the older is
// dropped whole once the tree has caught up with it.
type pending struct {
	tree       *Tree
	young, old generation
	undo       []overwritten // what the transaction being planned has replaced in young
	charges    charges
}

// generationSize is the number of effects at which a generation may be retired.
const generationSize = 512

type generation struct {
	nodes    map[string]pendingNode
	sessions map[int64]pendingSession
	born     map[int64][]string // paths at which a session may have created an ephemeral
	effects  int
	last     int64 // the zxid of the latest effect
}

type pendingNode struct {
	meta
	exists bool
}

type pendingSession struct {
	session
	open bool
}

type overwritten struct {
	path    string
	node    pendingNode
	present bool
}

func newGeneration() generation {
	return generation{nodes: map[string]pendingNode{}, sessions: map[int64]pendingSession{}, born: map[int64][]string{}}
}

// emptied returns an empty generation, in g's memory unless a burst inflated that.
func (g generation) emptied() generation {
	if len(g.nodes) > 32*generationSize {
		return newGeneration()
	}
	clear(g.nodes)
	clear(g.sessions)
	clear(g.born)
	g.effects = 0
	return g
}

// begin starts the transaction zxid.
func (p *pending) begin(zxid int64) {
	if p.young.effects >= generationSize && p.old.last <= p.tree.zxid {
		p.young, p.old = p.old.emptied(), p.young
	}
	p.young.last = zxid
	p.undo = p.undo[:0]
	p.charges.settle(p.tree.zxid)
}

// rollBack forgets what the transaction has done to nodes.
func (p *pending) rollBack() {
	p.charges.cancel(p.young.last)
	for _, was := range slices.Backward(p.undo) {
		if was.present {
			p.young.nodes[was.path] = was.node
		} else {
			delete(p.young.nodes, was.path)
		}
	}
}

func (p *pending) node(path string) pendingNode {
	if n, ok := p.young.nodes[path]; ok {
		return n
	}
	if n, ok := p.old.nodes[path]; ok {
		return n
	}
	if n := p.tree.byPath[path]; n != nil {
		return pendingNode{n.meta, true}
	}
	return pendingNode{}
}

func (p *pending) setNode(path string, n pendingNode) {
	was, present := p.young.nodes[path]
	p.undo = append(p.undo, overwritten{path, was, present})
	p.young.nodes[path] = n
	p.young.effects++
}

func (p *pending) addNode(path string, m meta) {
	p.setNode(path, pendingNode{m, true})
	if m.kind == ephemeral {
		p.young.born[m.owner] = append(p.young.born[m.owner], path)
	}
}

func (p *pending) session(id int64) pendingSession {
	if s, ok := p.young.sessions[id]; ok {
		return s
	}
	if s, ok := p.old.sessions[id]; ok {
		return s
	}
	s, open := p.tree.sessions.Get(id)
	return pendingSession{s, open}
}

func (p *pending) setSession(id int64, s pendingSession) {
	p.young.sessions[id] = s
	p.young.effects++
}

// maybeOwnedBy returns paths that include those of all a session's ephemerals.
func (p *pending) maybeOwnedBy(id int64) []string {
	return append(append(p.tree.Ephemerals(id), p.old.born[id]...), p.young.born[id]...)
}
