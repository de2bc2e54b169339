package line

import (
	"math"
	"strconv"
	"strings"
)

// Marker stands before the number in a contender's name, and says what made it.
type Marker string

// The markers of Curator, which go-zookeeper and zookit share, and of kazoo.
const (
	Lock      Marker = "lock-"
	Latch     Marker = "latch-"
	Read      Marker = "__READ__"
	Write     Marker = "__WRIT__"
	KazooLock Marker = "__lock__"
	KazooRead Marker = "__rlock__"
)

var markers = []Marker{Lock, Latch, Read, Write, KazooLock, KazooRead}

// sees reports whether a peer that writes m looks for nodes marked other.
func (m Marker) sees(other Marker) bool {
	readWrite := func(m Marker) bool { return m == Read || m == Write }
	return m == other || (readWrite(m) && readWrite(other))
}

// Contender is a node in the line.
type Contender struct {
	Name   string
	Marker Marker
	number int32
}

// parse recognises a contender's name: anything, a marker, and the parent's
// counter in ten characters, or eleven where a minus sign makes it so.
func parse(name string) (Contender, bool) {
	for _, width := range []int{10, 11} {
		if len(name) <= width {
			break
		}
		head, digits := name[:len(name)-width], name[len(name)-width:]
		for _, marker := range markers {
			if strings.HasSuffix(head, string(marker)) {
				number, err := strconv.ParseInt(digits, 10, 32)
				return Contender{name, marker, int32(number)}, err == nil
			}
		}
	}
	return Contender{}, false
}

// overflowed reports whether the counter had run out when it numbered c. From
// then on ZooKeeper 3.5 counts through the negatives and later releases repeat
// the last number, so numbers no longer give the order.
func (c Contender) overflowed() bool { return c.number < 0 || c.number == math.MaxInt32 }
