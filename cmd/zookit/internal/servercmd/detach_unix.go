//go:build unix

package servercmd

import "syscall"

// detached starts a process that outlives the terminal.
var detached = &syscall.SysProcAttr{Setsid: true}
