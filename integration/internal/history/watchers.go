package history

import "maps"

// Sighting is a watcher's news of one key. Each watcher's are in the order in which it had them.
type Sighting struct {
	Client  string
	Recipe  string
	Key     string
	Version int64 // rises with each change to the key, also past a deletion
	Gone    bool
}

func (h *History) byWatcher() map[string][]Sighting {
	return groupBy(h.Sightings, func(s Sighting) string { return s.Client + "'s " + s.Recipe })
}

// NeverBack checks that no watcher saw an older version of a key after a newer one.
func NeverBack(h *History) error {
	var found findings
	judged := false
	for watcher, sightings := range h.byWatcher() {
		latest := map[string]int64{}
		for _, s := range sightings {
			if s.Gone {
				continue
			}
			before, seen := latest[s.Key]
			if s.Version < before {
				found.addf("%s went back from %d to %d at %s", watcher, before, s.Version, s.Key)
			}
			latest[s.Key], judged = s.Version, judged || seen
		}
	}
	return found.verdict(judged)
}

// EndsAtTruth checks that what each watcher was told adds up to the final state.
func EndsAtTruth(h *History) error {
	var found findings
	truths := groupBy(h.Truth, func(s Sighting) string { return s.Recipe })
	for watcher, sightings := range h.byWatcher() {
		if got, want := replay(sightings), replay(truths[sightings[0].Recipe]); !maps.Equal(got, want) {
			found.addf("%s ends at %v, not %v", watcher, got, want)
		}
	}
	for client, sightings := range groupBy(h.Sightings, func(s Sighting) string { return s.Client }) {
		seen := groupBy(sightings, func(s Sighting) string { return s.Recipe })
		for recipe := range truths {
			if seen[recipe] == nil {
				found.addf("%s's %s saw nothing", client, recipe)
			}
		}
	}
	return found.verdict(len(h.Sightings) > 0 && len(h.Truth) > 0)
}

func replay(sightings []Sighting) map[string]int64 {
	view := map[string]int64{}
	for _, s := range sightings {
		if view[s.Key] = s.Version; s.Gone {
			delete(view, s.Key)
		}
	}
	return view
}
