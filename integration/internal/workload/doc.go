// Package workload runs clients that use every recipe at once, through the
// public SDK alone, and gathers their history.
//
// Each client is a process, the test binary run again, so that it can be frozen.
// It takes orders on its standard input and reports on its standard output. That
// needs signals and a clock shared by processes, so it is for Unix only.
package workload
