//go:build !linux

package apachetest

import "os/exec"

func DieWithParent(*exec.Cmd) {}
