package zkserver

// StartOn is Start on another file system.
var StartOn = start
