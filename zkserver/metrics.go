package zkserver

import "time"

// Metrics is what a server has to say to monitoring. Totals count from its start.
type Metrics struct {
	Status
	Ephemerals int
	DataSize   int64 // the bytes of all paths and data

	Connections int
	Received    int64 // requests
	Sent        int64 // replies and events
	Outstanding int64 // requests that await an answer

	// The first write of each batch is timed from its arrival to its answer.
	SampledWrites    int64
	SampledWriteTime time.Duration

	// These are zero unless the server leads an ensemble.
	SyncedFollowers, SyncedObservers int
}

// Metrics reads the server's metrics, at a cost that grows with its connections.
func (s *Server) Metrics() Metrics {
	traffic, ephemerals, dataSize := s.engine.Meters()
	learners, _ := s.engine.Learners()
	return Metrics{
		Status: s.Status(), Ephemerals: ephemerals, DataSize: dataSize,
		Connections: traffic.Connections, Received: traffic.Received, Sent: traffic.Sent, Outstanding: traffic.Outstanding,
		SampledWrites: traffic.SampledWrites, SampledWriteTime: traffic.SampledWriteTime,
		SyncedFollowers: learners.SyncedVoters, SyncedObservers: learners.SyncedObservers,
	}
}
