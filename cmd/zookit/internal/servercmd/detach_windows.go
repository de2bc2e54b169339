package servercmd

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached starts a process that outlives the console.
var detached = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
