// Package failover measures, for zookit and for Apache ZooKeeper, the time from
// the death of an ensemble's leader to the next acknowledged write.
// docs/architecture.md gives the method and the figures.
//
//	go test ./integration/failover -bench . -benchtime 20x -timeout 20m
package failover
