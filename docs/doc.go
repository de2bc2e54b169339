// Package docs holds the manual, and tests that its code compiles and its links hold.
package docs
