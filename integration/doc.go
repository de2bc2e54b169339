// Package integration holds the tests and benchmarks that need more than Go:
// other clients, other servers and other modules. It is a module of its own so
// that its dependencies never reach zookit's users.
package integration
