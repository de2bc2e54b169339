package zkserver

// RestoreOn is Restore on another file system, at another time.
var RestoreOn = restore
