package front

import "time"

// Meters is the clients' traffic since the server's start.
type Meters struct {
	Connections                 int
	Received, Sent, Outstanding int64
	SampledWrites               int64
	SampledWriteTime            time.Duration
}

// Meters reads them.
func (f *Front) Meters() Meters {
	t, conns := f.totalTraffic()
	return Meters{conns, t.taken, t.sent, t.unanswered, t.latency.samples, t.latency.total}
}
