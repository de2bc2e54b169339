//go:build !linux

package vfs

func (osFile) WriteOut() error { return nil }
