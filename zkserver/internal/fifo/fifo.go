// Package fifo is a queue that reuses its memory, so that a steady stream of
// items allocates nothing.
package fifo

// Queue is a first-in, first-out queue. The zero value is empty.
type Queue[T any] struct {
	items []T
	head  int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Items returns the items, oldest first. The slice is valid until q changes.
func (q *Queue[T]) Items() []T { return q.items[q.head:] }

// Push adds an item at the back.
func (q *Queue[T]) Push(item T) {
	if len(q.items) == cap(q.items) && q.head > q.Len() {
		n := copy(q.items, q.Items())
		clear(q.items[n:])
		q.items, q.head = q.items[:n], 0
	}
	q.items = append(q.items, item)
}

// Pop removes and returns the oldest item, which must exist.
func (q *Queue[T]) Pop() T {
	item := q.items[q.head]
	q.Drop(1)
	return item
}

// Drop removes the n oldest items.
func (q *Queue[T]) Drop(n int) {
	clear(q.Items()[:n])
	q.head += n
}

// Keep removes all but the n oldest items.
func (q *Queue[T]) Keep(n int) {
	clear(q.Items()[n:])
	q.items = q.items[:q.head+n]
}
