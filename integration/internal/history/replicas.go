package history

// Replica is one server's whole tree: for each path, its data and metadata as text.
type Replica map[string]string

// IdenticalReplicas checks that all servers hold the same tree.
func IdenticalReplicas(h *History) error {
	var found findings
	for i, replica := range h.Replicas {
		// Around the ring, a node that only some have is missed by one's neighbour.
		next := (i + 1) % len(h.Replicas)
		for path, node := range replica {
			if other := h.Replicas[next][path]; other != node {
				found.addf("%s is %q on server %d, and %q on server %d", path, node, i+1, other, next+1)
			}
		}
	}
	return found.verdict(len(h.Replicas) > 1 && len(h.Replicas[0]) > 0)
}

// NothingLeft checks that the recipes left no node.
func NothingLeft(h *History) error {
	var found findings
	for _, path := range h.Leftovers {
		found.addf("%s is left", path)
	}
	return found.verdict(len(h.Replicas) > 0)
}
