package zkserver

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/engine"
)

// membership returns the data of /zookeeper/config, in Apache's form.
func (c *Config) membership() string {
	if len(c.Members) < 2 {
		return ""
	}
	var text strings.Builder
	for _, m := range slices.SortedFunc(slices.Values(c.Members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) }) {
		role := "participant"
		if m.Observer {
			role = "observer"
		}
		fmt.Fprintf(&text, "server.%d=%s:%d:%s", m.ID, m.Addr, m.ElectionPort, role)
		if m.ClientAddr != "" {
			text.WriteString(";" + m.ClientAddr)
		}
		text.WriteString("\n")
	}
	return text.String() + "version=0"
}

// settings returns the answer to the word conf, which holds no secret.
func (c *Config) settings(ports []engine.Port) string {
	plain, secure := "-1", "-1"
	for _, port := range ports {
		if _, number, _ := net.SplitHostPort(port.Addr().String()); port.TLS == nil {
			plain = number
		} else {
			secure = number
		}
	}
	text := fmt.Sprintf("clientPort=%s\nsecureClientPort=%s\ndataDir=%s\ndataLogDir=%s\ntickTime=%d\n"+
		"maxClientCnxns=%d\nminSessionTimeout=%d\nmaxSessionTimeout=%d\nserverId=%d\n",
		plain, secure, c.DataDir, c.DataLogDir, c.TickTime.Milliseconds(),
		max(c.MaxConnsPerAddress, 0), c.MinSessionTimeout.Milliseconds(), c.MaxSessionTimeout.Milliseconds(), c.ID)
	if len(c.Members) < 2 {
		return text
	}
	self, peerType := c.Members[slices.IndexFunc(c.Members, func(m Member) bool { return m.ID == c.ID })], 0
	if self.Observer {
		peerType = 1
	}
	_, quorumPort, _ := net.SplitHostPort(self.Addr)
	return text + fmt.Sprintf("initLimit=%d\nsyncLimit=%d\nelectionAlg=3\nelectionPort=%d\nquorumPort=%s\npeerType=%d\nmembership: \n%s",
		c.InitLimit, c.SyncLimit, self.ElectionPort, quorumPort, peerType, c.membership())
}
