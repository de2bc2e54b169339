package line

import (
	"encoding/hex"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/google/uuid"
)

// Marker stands before the number in a contender's name, and says what made it.
type Marker string

// The markers of Curator, which go-zookeeper and zookit share, and of kazoo.
const (
	Lock      Marker = "lock-"
	Latch     Marker = "latch-"
	Read      Marker = "__READ__"
	Write     Marker = "__WRIT__"
	Permit    Marker = "lease-"
	KazooLock Marker = "__lock__"
	KazooRead Marker = "__rlock__"
	// Member is zookit's own, for the double barrier.
	Member Marker = "member-"
)

var markers = []Marker{Lock, Latch, Read, Write, Permit, KazooLock, KazooRead, Member}

// sees reports whether a peer that writes m looks for nodes marked other.
func (m Marker) sees(other Marker) bool {
	readWrite := func(m Marker) bool { return m == Read || m == Write }
	return m == other || (readWrite(m) && readWrite(other))
}

// Shared reports whether m marks a reader.
func (m Marker) Shared() bool { return m == Read || m == KazooRead }

// forKazoo is the marker by which kazoo knows a contender like ours.
func (m Marker) forKazoo() Marker {
	if m.Shared() {
		return KazooRead
	}
	return KazooLock
}

// prefix is the name of a contender before the server's number.
func (m Marker) prefix(id uuid.UUID) string { return "_c_" + id.String() + "-" + string(m) }

// twinPrefix is prefix for the second node of a pair. Curator sorts a name last,
// where it does no harm, if it starts above '9' and has none of its markers.
func (m Marker) twinPrefix(id uuid.UUID) string {
	return "x" + hex.EncodeToString(id[:]) + string(m.forKazoo())
}

// Contender is a node in the line.
type Contender struct {
	Name   string
	Marker Marker
	number int32
	// guessed says that number is a place by age, where that of an unreadable node is a guess.
	guessed bool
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
				return Contender{Name: name, Marker: marker, number: int32(number)}, err == nil
			}
		}
	}
	return Contender{}, false
}

func (c Contender) kazoo() bool { return c.Marker == c.Marker.forKazoo() }

// twin reports whether c is the second node of a pair. kazoo's own names start with a hex digit.
func (c Contender) twin() bool { return c.kazoo() && c.Name[0] == 'x' }

// overflowed reports whether the counter had run out when it numbered c. From
// then on ZooKeeper 3.5 counts through the negatives and later releases repeat
// the last number, so numbers no longer give the order.
func (c Contender) overflowed() bool { return c.number < 0 || c.number == math.MaxInt32 }

// precedesOverflow reports, in a line that has overflowed, whether c was numbered before it did.
func (c Contender) precedesOverflow() bool { return c.number > math.MaxInt32/2 && !c.overflowed() }

// ThisProcess is what a contender's node says of its owner, unless the user says otherwise.
var ThisProcess = sync.OnceValue(func() string {
	host, _ := os.Hostname() // the label is of use without it
	return host + " pid " + strconv.Itoa(os.Getpid())
})
