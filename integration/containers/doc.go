// Package containers tests the image, the compose file, package zkcontainer and
// the clean-up after test runs. docs/containers.md describes the first three.
package containers
