// Package faults shows the recipes' promises end to end, while real servers and
// clients are killed, frozen and cut off. docs/faults.md describes it.
package faults
