// Package sim holds the deterministic simulator, as tests. It runs the shipping
// broadcast, tree, session and storage code on a simulated clock, network and
// disk, so that a seed fixes a whole run.
//
//	go test ./zkserver/internal/sim                          # 2,000 seeds and the scenarios
//	go test ./zkserver/internal/sim -run Chaos -seeds 200000
//	go test ./zkserver/internal/sim -run Chaos -seed 1234 -v # replay one, with a trace
//	go test ./zkserver/internal/sim -run Planted -plant -v   # does it find planted bugs?
package sim
