package zab

// A member promises each epoch to one leader at most, and a leader needs a
// majority of promises, so an epoch has one leader. That majority will never
// again acknowledge an earlier leader, and one of them has every committed
// transaction. If none has a later history than the leader, so has the leader.

func (l *leader) onFollowerInfo(p *peer, m *Message) {
	l.forget(p)
	if p.ballot != nil {
		l.learners = append(l.learners, &learner{peer: p, attempt: m.Attempt, accepted: m.Epoch, joinedAt: l.now})
	}
}

func (l *leader) discover() {
	if l.epoch == 0 {
		if l.count(func(*learner) bool { return true }) < l.quorum() {
			return
		}
		l.chooseEpoch()
	}
	l.offerEpoch()
	if l.journal.done(l.stored) && l.count(l.endorsedBy) >= l.quorum() {
		l.settle()
	}
}

func (l *leader) chooseEpoch() {
	latest := l.state.Accepted
	for _, f := range l.learners {
		latest = max(latest, f.accepted)
	}
	for _, p := range l.peers {
		if p.ballot != nil {
			latest = max(latest, p.ballot.Accepted)
		}
	}
	l.epoch = latest + 1
	l.stored = l.promise(l.epoch, l.cfg.Self)
}

func (l *leader) offerEpoch() {
	for _, f := range l.learners {
		if f.stage == stageInfo {
			f.stage = stageEpoch
			l.tell(f, Message{Kind: NewEpoch, Epoch: l.epoch})
		}
	}
}

func (l *leader) endorsedBy(f *learner) bool {
	return f.stage == stageEpochAck && f.promised && f.claim.compare(l.claim()) <= 0
}

// settle makes this member's history the new epoch's initial one.
func (l *leader) settle() {
	state := l.state
	state.Current = l.epoch
	if state.Cluster == 0 {
		if state.Cluster = l.drawCluster(); state.Cluster&importedCluster != 0 {
			l.adoptImport()
		}
	}
	l.setState(state)
	l.settled, l.stored, l.initial = true, l.journal.ticket(), l.last()
}

// promise accepts an epoch, unless it is accepted already.
func (n *Node) promise(epoch uint32, to ID) ticket {
	if state := n.state; epoch > state.Accepted {
		state.Accepted, state.AcceptedFrom = epoch, to
		n.setState(state)
	}
	return n.journal.ticket()
}

func (f *follower) onNewEpoch(epoch uint32) {
	if epoch < f.state.Accepted {
		f.look("the leader's epoch is out of date")
		return
	}
	f.stage, f.epoch, f.stored = stageEpoch, epoch, f.promise(epoch, f.leader.id)
}

// ackEpoch answers NewEpoch. A member that promised the epoch to a rival may
// still follow the winner, but cannot help it win.
func (f *follower) ackEpoch() {
	f.stage = stageEpochAck
	f.tell(Message{
		Kind: AckEpoch, Epoch: f.state.Current, Zxid: f.last(),
		Promised: f.state.AcceptedFrom == f.leader.id, WantSnapshot: f.wantSnapshot,
	})
}
