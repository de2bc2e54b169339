// Package fleet tests that zookit shares its recipes with the real Curator,
// kazoo and go-zookeeper.
package fleet
