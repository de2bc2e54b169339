// Package dockertest builds the project's image and runs ensembles of it, with
// faults, on a Docker engine on this machine. It needs no registry.
//
// All that it makes is labelled with the process that owns it. A run removes its
// own when it ends, and those of dead owners when it begins, so runs can share an
// engine. It is for Unix only.
package dockertest
