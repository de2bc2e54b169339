package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
)

// Layout version 1:
//
//	p000/                      a lane for each priority; its version is the number of its open bucket
//	  0000000003/              a bucket
//	    0000000017             an item; its version counts the claims that were not delivered
//	      <uuid>               its claim, which no other claim can be mistaken for
//	    0000000017-taken       the claim's flag, which shuts others out and shows in the listing
//	idle/  receipts/  dead/
//
// Claims and flags are ephemeral, and are made and deleted together. Only the
// open bucket takes items, so a lane's order is that of bucket, then item.
const (
	idleDir     = "idle"
	receiptsDir = "receipts"
	deadDir     = "dead"
	flagSuffix  = "-taken"

	bucketSize = 128
	maxBuckets = 1 << 16 // so that a lane's listing stays under 1 MiB
)

// Priority orders items before their age does. The higher is taken first, and Put uses 0.
type Priority uint8

func (p Priority) lane() string { return fmt.Sprintf("p%03d", p) }

func parseLane(name string) (Priority, bool) {
	p, err := strconv.ParseUint(strings.TrimPrefix(name, "p"), 10, 8)
	return Priority(p), err == nil && len(name) == 4 && name[0] == 'p'
}

func isLane(name string) bool {
	_, ok := parseLane(name)
	return ok
}

func number(n int32) string { return fmt.Sprintf("%010d", n) }

// isNumber reports whether name is that of a bucket or an item. They sort as text.
func isNumber(name string) bool {
	return len(name) == 10 && !strings.ContainsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
}

// An item's data is one line of header, and then the user's bytes as they are.
// The header is the format's name, and any trace context as a URL query.
const format = "zookit-item/1 "

var errNotAnItem = errors.New("its data does not start with " + strconv.Quote(format))

func header(ctx context.Context) []byte {
	trace := propagation.HeaderCarrier{}
	propagation.TraceContext{}.Inject(ctx, trace)
	return slices.Concat([]byte(format), []byte(url.Values(trace).Encode()), []byte("\n"))
}

// unwrap returns the user's bytes, and ctx with the producer's span.
func unwrap(ctx context.Context, stored []byte) (context.Context, []byte, error) {
	head, data, whole := bytes.Cut(stored, []byte("\n"))
	query, known := bytes.CutPrefix(head, []byte(format))
	if !whole || !known {
		return ctx, nil, errNotAnItem
	}
	trace, _ := url.ParseQuery(string(query)) // the item matters more than its trace
	return propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(trace)), data, nil
}
