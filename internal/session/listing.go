package session

import "strings"

// go-zookeeper decodes a listing by reflection, with an allocation for each
// name. So the socket makes a listing look like one long name, and the names
// are cut out of that.
//
// The long name starts where the first name does, whose length is overwritten.
// It ends at the first zero byte: no name has one, and each length starts with one.

const statSize = 68

// packListing rewrites the head of a reply to getChildren2 that has size bytes in all.
func packListing(head []byte, size int) {
	const firstNameAt = replyBodyAt + 2*lengthSize
	if size > firstNameAt+statSize && int32At(head, replyBodyAt) > 0 {
		wire.PutUint32(head[replyBodyAt:], 1)
		wire.PutUint32(head[replyBodyAt+lengthSize:], uint32(size-firstNameAt-statSize))
	}
}

// unpackListing returns the names, about count of them, which share one piece of memory.
func unpackListing(packed []string, count int32) ([]string, error) {
	if len(packed) == 0 {
		return packed, nil
	}
	first, _, _ := strings.Cut(packed[0], "\x00")
	rest := packed[0][len(first):]
	names := append(make([]string, 0, max(0, min(int(count), 1+len(rest)/lengthSize))), first)
	for rest != "" {
		if len(rest) < lengthSize {
			return nil, errNotZooKeeper
		}
		n := wire.Uint32([]byte(rest[:lengthSize]))
		if rest = rest[lengthSize:]; int64(n) > int64(len(rest)) {
			return nil, errNotZooKeeper
		}
		names, rest = append(names, rest[:n]), rest[n:]
	}
	return names, nil
}
