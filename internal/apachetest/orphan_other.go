//go:build !linux

package apachetest

import "os/exec"

func dieWithParent(*exec.Cmd) {}
