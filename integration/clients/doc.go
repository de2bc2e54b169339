// Package clients runs ZooKeeper's existing clients, from Debian's packages,
// against zookit processes: zkCli.sh, the C client, kazoo and Curator.
//
//	go test ./integration/clients          # on zookit
//	go test ./integration/clients -apache  # on Apache ZooKeeper, to check what the tests expect
package clients
