// Package install checks that zookit can be had and used from outside its checkout.
package install
