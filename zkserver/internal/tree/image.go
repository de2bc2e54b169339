package tree

import (
	"errors"
	"fmt"
	"maps"

	"github.com/tidwall/btree"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// An image is a series of items: a count, sessions, nodes with parents first,
// and the end. An item never changes: new state gets a new item.
type item uint8

const (
	itemSession item = iota + 1
	itemNode
	itemEnd
	itemCount
)

// Image is a Tree as it was at one zxid, to be read once, in chunks. Reading
// it needs no lock, whatever happens to the Tree meanwhile.
type Image struct {
	zxid      int64
	digest    uint64
	count     int // of nodes, until it has been written
	sessions  btree.MapIter[int64, session]
	nodes     btree.IterG[*Node]
	inSession bool // whether the iterators stand on an item
	inNode    bool
	chunkSize int
	chunk     wire.Encoder
}

// Freeze returns an Image, in constant time, whose chunks have about chunkSize
// bytes. The caller holds the write lock.
func (t *Tree) Freeze(chunkSize int) *Image {
	t.frozen = t.zxid
	m := &Image{zxid: t.zxid, digest: t.digest, count: t.NodeCount(), chunkSize: chunkSize}
	m.sessions, m.nodes = t.sessions.Copy().Iter(), t.ordered.Copy().Iter()
	m.inSession, m.inNode = m.sessions.First(), m.nodes.First()
	return m
}

// Next returns the next chunk, which is valid until the next call.
func (m *Image) Next() (chunk []byte, last bool) {
	e := &m.chunk
	for e.Truncate(0); len(*e) < m.chunkSize; {
		switch {
		case m.count > 0:
			e.Byte(byte(itemCount))
			e.Int64(int64(m.count))
			m.count = 0
		case m.inSession:
			encodeSession(e, m.sessions.Key(), m.sessions.Value())
			m.inSession = m.sessions.Next()
		case m.inNode:
			encodeNode(e, m.nodes.Item())
			m.inNode = m.nodes.Next()
		default:
			e.Byte(byte(itemEnd))
			e.Int64(m.zxid)
			e.Uint64(m.digest)
			return *e, true
		}
	}
	return *e, false
}

func encodeSession(e *wire.Encoder, id int64, s session) {
	e.Byte(byte(itemSession))
	e.Int64(id)
	e.Raw(ConnectBody(s.timeout, s.secret))
	e.Int64(s.attached)
}

func encodeNode(e *wire.Encoder, n *Node) {
	e.Byte(byte(itemNode))
	e.Text(n.path)
	n.EncodeData(e)
	n.acl.Encode(e)
	e.Byte(byte(n.kind))
	for _, v := range [...]int64{n.owner, n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime} {
		e.Int64(v)
	}
	e.Int32(n.version)
	e.Int32(n.aversion)
	e.Uint32(n.creates)
}

func decodeNode(d *wire.Decoder) *Node {
	n := &Node{path: d.Text()}
	n.setData(d.Bytes())
	n.acl, n.kind = acl.Decode(d), kind(d.Byte())
	for _, v := range [...]*int64{&n.owner, &n.czxid, &n.mzxid, &n.pzxid, &n.ctime, &n.mtime} {
		*v = d.Int64()
	}
	n.version, n.aversion, n.creates = d.Int32(), d.Int32(), d.Uint32()
	return n
}

// Loader rebuilds a tree from the chunks of an Image.
type Loader struct {
	loaded         state
	expected, room int // the nodes announced, and those that loaded.byPath was made for
}

// NewLoader returns a Loader that awaits the first chunk.
func NewLoader() *Loader { return &Loader{loaded: emptyState()} }

// Expect announces the number of nodes, which only makes loading quicker.
func (l *Loader) Expect(nodes int) { l.expected = nodes }

// makeRoom spares the index most of its doublings. It believes the announced
// number only as far as a multiple of the nodes that have come.
func (l *Loader) makeRoom() {
	if n := l.loaded.NodeCount(); n >= l.room && n < l.expected {
		l.room = min(l.expected, 32*n+1024)
		larger := make(map[string]*Node, l.room)
		maps.Copy(larger, l.loaded.byPath)
		l.loaded.byPath = larger
	}
}

// Load takes the next chunk and reports whether it was the last.
func (l *Loader) Load(chunk []byte) (done bool, err error) {
	d := wire.NewDecoder(chunk)
	for d.More() && !done && err == nil {
		switch it := item(d.Byte()); it {
		case itemCount:
			l.Expect(int(d.Int64()))
		case itemSession:
			id, s := d.Int64(), decodeConnectBody(&d)
			s.attached = d.Int64()
			l.loaded.putSession(id, s)
		case itemNode:
			err = l.addNode(decodeNode(&d))
		case itemEnd:
			done, l.loaded.zxid = true, d.Int64()
			if d.Uint64() != l.loaded.digest || l.loaded.NodeCount() == 0 {
				err = errors.New("the tree does not match its digest")
			}
			for subject := range l.loaded.quotas {
				l.loaded.quotas[subject] = l.loaded.measure(subject)
			}
		default:
			err = fmt.Errorf("item %d is unknown: a later release wrote it", it)
		}
	}
	if d.Err() != nil {
		err = d.Err()
	}
	return done, err
}

func (l *Loader) addNode(n *Node) error {
	if isRoot := n.path == "/" && l.loaded.NodeCount() == 0; !isRoot {
		if _, err := l.loaded.placeFor(n); err != nil {
			return err
		}
	}
	l.makeRoom()
	l.loaded.adopt(n)
	if subject, ok := subjectOf(n.path); ok {
		l.loaded.quotas[subject] = usage{} // measured at the end
	}
	return nil
}

// Replace gives t the state of a Loader that is done. The caller holds the
// write lock.
func (t *Tree) Replace(l *Loader) { t.state = l.loaded }
