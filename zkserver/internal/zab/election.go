package zab

import (
	"cmp"
	"fmt"
	"slices"
)

// Every member keeps the latest ballot of each peer that it can hear. A Looking
// member follows a leader if it hears one, and otherwise votes for the best
// candidate that it hears. A candidate with a majority declares itself leader.
// Votes for a dead candidate vanish with its link, so there are no rounds to
// count and, after a leader's death, nothing to wait for.

// claim is how late a history is.
type claim struct {
	epoch uint32
	last  Zxid
}

func (c claim) compare(other claim) int {
	return cmp.Or(cmp.Compare(c.epoch, other.epoch), cmp.Compare(c.last, other.last))
}

func (n *Node) claim() claim { return claim{n.state.Current, n.last()} }

// look gives up the present role.
func (n *Node) look(reason string) {
	if n.role() != Looking {
		n.cfg.Logger.Info("looking for a leader", "reason", reason)
	}
	n.leader, n.follower = nil, nil
	if n.serving {
		n.serving = false
		n.machine.Serve(Looking)
	}
	n.announce()
}

func (n *Node) announce() {
	n.announced = n.ballot()
	for _, p := range n.peers {
		n.send(p, Message{Kind: Announce, Ballot: n.announced})
	}
}

func (n *Node) ballot() Ballot {
	b := Ballot{Role: n.role(), Serving: n.serving, Cluster: n.cluster(), Accepted: n.state.Accepted}
	switch b.Role {
	case Leading:
		b.Vote = n.cfg.Self
	case Following:
		b.Vote = n.follower.leader.id
	case Looking:
		b.Vote, b.Current, b.Last = n.vote(), n.state.Current, n.last()
	}
	return b
}

// cluster returns the cluster to which this member is bound, or 0. A first
// leader may fail before its draw reaches a majority, so the draw binds only
// those who know that an epoch was established.
func (n *Node) cluster() uint64 {
	if n.serving || n.last().Counter() != 0 {
		return n.state.Cluster
	}
	return 0
}

func (n *Node) foreign(cluster uint64) bool {
	return cluster != 0 && n.cluster() != 0 && cluster != n.cluster()
}

func (n *Node) haltAsForeign(leader *peer, cluster uint64) {
	n.halt(fmt.Errorf("%w: it has the id %016x, and server %d leads %016x", ErrForeign, n.state.Cluster, leader.id, cluster))
}

// vote returns the best candidate: by epoch, then zxid, then id. A member votes
// only once its disk has caught up, so that its claim is one it can keep.
func (n *Node) vote() ID {
	if n.err != nil || !n.journal.drained() || !slices.Contains(n.cfg.Voters, n.cfg.Self) {
		return Nobody
	}
	vote, best := n.cfg.Self, n.claim()
	for _, p := range n.peers {
		if b := p.ballot; p.voter && b != nil && b.Role == Looking && b.Vote != Nobody {
			if c := (claim{b.Current, b.Last}); cmp.Or(c.compare(best), cmp.Compare(p.id, vote)) > 0 {
				vote, best = p.id, c
			}
		}
	}
	return vote
}

func (n *Node) hear(p *peer, b Ballot) {
	p.ballot, p.everHeard = &b, true
	if n.foreign(b.Cluster) {
		p.ballot = nil
		if p.voter && b.Role == Leading && b.Serving && !n.serving {
			n.haltAsForeign(p, b.Cluster)
		}
	}
	n.reconsider(p)
}

// reconsider ends what depended on a peer's earlier ballot.
func (n *Node) reconsider(p *peer) {
	switch b := p.ballot; {
	case n.follower != nil && n.follower.leader == p && b == nil:
		n.look("the leader is gone")
	case n.follower != nil && n.follower.leader == p && b.Role != Leading:
		n.look("the leader stepped down")
	case n.leader == nil:
	case b != nil && n.leader.epoch != 0 && b.Accepted > n.leader.epoch:
		n.look("a member has accepted a later epoch")
	case b == nil || b.Role != Following || b.Vote != n.cfg.Self:
		n.leader.forget(p)
	}
}

func (n *Node) elect() {
	if !n.journal.drained() {
		return
	}
	if p := n.sittingLeader(); p != nil {
		n.follow(p)
	} else if n.vote() == n.cfg.Self && n.supporters() >= n.quorum() && !n.awaitsStragglers() {
		n.lead()
	}
}

// sittingLeader returns the best peer that says it leads, or nil.
func (n *Node) sittingLeader() (best *peer) {
	isVoter := slices.Contains(n.cfg.Voters, n.cfg.Self)
	for _, p := range n.peers {
		b := p.ballot
		switch {
		case !p.voter || b == nil || b.Role != Leading:
		case b.Serving && b.Accepted < n.state.Accepted: // deposed, and about to hear of it
		case !b.Serving && !isVoter:
		case best == nil || b.Accepted > best.ballot.Accepted || (b.Accepted == best.ballot.Accepted && b.Serving):
			best = p
		}
	}
	return best
}

// supporters counts this member and the voters that vote for it or follow it.
func (n *Node) supporters() int {
	count := 1
	for _, p := range n.peers {
		if p.voter && p.ballot != nil && p.ballot.Vote == n.cfg.Self {
			count++
		}
	}
	return count
}

// awaitsStragglers lets members that start together elect the best of them all.
func (n *Node) awaitsStragglers() bool {
	return n.now-n.started < n.cfg.ColdStart &&
		slices.ContainsFunc(n.peers, func(p *peer) bool { return p.voter && !p.everHeard })
}
