package tree

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver/internal/fifo"
)

// A quota on /a is two nodes under /zookeeper/quota/a, which zkCli's setquota
// creates. The server keeps the second up to date, as Apache does, without
// changing its version or firing its watches.
const (
	limitsName = "/zookeeper_limits"
	statsName  = "/zookeeper_stats"
)

// usage is the nodes at and below a path and the bytes of their data, or a change in those.
type usage struct{ count, bytes int64 }

func (u usage) plus(v usage) usage  { return usage{u.count + v.count, u.bytes + v.bytes} }
func (u usage) minus(v usage) usage { return usage{u.count - v.count, u.bytes - v.bytes} }

// subjectOf returns the path whose usage the node at path shows, if it shows any.
func subjectOf(path string) (subject string, ok bool) {
	subject, inQuotas := strings.CutPrefix(path, quotaPath)
	subject, isStats := strings.CutSuffix(subject, statsName)
	return subject, inQuotas && isStats && strings.HasPrefix(subject, "/") && !strings.HasPrefix(subject+"/", systemPath+"/")
}

// subjectsOver yields the paths at or above path that have a quota.
func (s *state) subjectsOver(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for ; len(s.quotas) > 0 && path != "/"; path, _ = zpath.Split(path) {
			if _, ok := s.quotas[path]; ok && !yield(path) {
				return
			}
		}
	}
}

func (s *state) measure(path string) (u usage) {
	if top := s.byPath[path]; top != nil {
		u = usage{1, int64(top.size)}
		s.descend(top, func(n *Node) { u = u.plus(usage{1, int64(n.size)}) })
	}
	return u
}

// openQuota starts counting if n is a quota's stats.
func (s *state) openQuota(n *Node) {
	if subject, ok := subjectOf(n.path); ok {
		s.showUsage(subject, s.measure(subject))
	}
}

func (s *state) closeQuota(n *Node) {
	if subject, ok := subjectOf(n.path); ok {
		delete(s.quotas, subject)
	}
}

// charge counts a change to the node at path.
func (s *state) charge(path string, change usage) {
	for subject := range s.subjectsOver(path) {
		s.showUsage(subject, s.quotas[subject].plus(change))
	}
}

func (s *state) showUsage(subject string, u usage) {
	s.quotas[subject] = u
	n := s.beginEdit(s.byPath[quotaPath+subject+statsName])
	s.replaceData(n, fmt.Appendf(nil, "count=%d,bytes=%d", u.count, u.bytes))
	s.endEdit(n)
}

// limitsOf returns a quota's limits, each of which is negative if it is not set.
func (s *state) limitsOf(subject string) (soft, hard usage) {
	soft, hard = usage{-1, -1}, usage{-1, -1}
	n := s.byPath[quotaPath+subject+limitsName]
	if n == nil {
		return soft, hard
	}
	fields := map[string]*int64{"count": &soft.count, "bytes": &soft.bytes, "countHardLimit": &hard.count, "byteHardLimit": &hard.bytes}
	// The text is like count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=5.
	for setting := range strings.FieldsFuncSeq(n.data, func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(strings.TrimSuffix(setting, "="), "=")
		if limit, err := strconv.ParseInt(value, 10, 64); err == nil && fields[name] != nil {
			*fields[name] = limit
		}
	}
	return soft, hard
}

// exceeds reports whether a change that has led to u added to something that is past its limit.
func (u usage) exceeds(limit, change usage) bool {
	return (change.count > 0 && limit.count >= 0 && u.count > limit.count) ||
		(change.bytes > 0 && limit.bytes >= 0 && u.bytes > limit.bytes)
}

// charge counts a planned change to the node at path, and reports whether the
// hard limits allow it.
func (p *Planner) charge(path string, change usage) (allowed bool) {
	if !p.rules.EnforceQuotas {
		return true
	}
	for subject := range p.tree.subjectsOver(path) {
		before := p.tree.quotas[subject].plus(p.charges.total[subject])
		after := before.plus(change)
		switch soft, hard := p.tree.limitsOf(subject); {
		case after.exceeds(hard, change):
			return false
		case after.exceeds(soft, change) && !before.exceeds(soft, change):
			p.rules.OverQuota(subject)
		}
		p.charges.add(charge{p.young.last, subject, change})
	}
	return true
}

// charges is the usage that is planned and not yet applied, so that neither a
// multi nor a burst of writes gets past a limit.
type charges struct {
	queue fifo.Queue[charge]
	total map[string]usage
}

type charge struct {
	zxid    int64
	subject string
	usage
}

func (c *charges) add(ch charge) {
	if c.queue.Len() == 0 {
		c.total = map[string]usage{}
	}
	c.queue.Push(ch)
	c.total[ch.subject] = c.total[ch.subject].plus(ch.usage)
}

func (c *charges) deduct(ch charge) { c.total[ch.subject] = c.total[ch.subject].minus(ch.usage) }

// settle forgets the charges that the tree has applied.
func (c *charges) settle(applied int64) {
	for c.queue.Len() > 0 && c.queue.Items()[0].zxid <= applied {
		c.deduct(c.queue.Pop())
	}
}

// cancel forgets the charges of the latest transaction.
func (c *charges) cancel(zxid int64) {
	for last := c.queue.Len() - 1; last >= 0 && c.queue.Items()[last].zxid == zxid; last-- {
		c.deduct(c.queue.Items()[last])
		c.queue.Keep(last)
	}
}
