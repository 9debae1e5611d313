package lease

import (
	"slices"
	"time"
)

// member is a replica in a Roster.
type member struct {
	Identity string `json:"identity"`
	// Heartbeat changes whenever the replica renews the Lease.
	Heartbeat int64 `json:"heartbeat"`
	Shards    []int `json:"shards,omitempty"`
}

// assign divides the shards evenly between the members, and moves as few shards as possible.
func assign(members []member, count int) []member {
	members = slices.Clone(members)
	// If the shards cannot be divided exactly, the members that have the most keep one more.
	slices.SortStableFunc(members, func(a, b member) int { return len(b.Shards) - len(a.Shards) })
	share := func(rank int) int { return (count + len(members) - 1 - rank) / len(members) }

	var free []int
	for index := range count {
		free = append(free, index)
	}
	for rank, m := range members {
		members[rank].Shards = nil
		for _, index := range m.Shards {
			if at := slices.Index(free, index); at >= 0 && len(members[rank].Shards) < share(rank) {
				members[rank].Shards, free = append(members[rank].Shards, index), slices.Delete(free, at, at+1)
			}
		}
	}
	for rank := range members {
		missing := share(rank) - len(members[rank].Shards)
		members[rank].Shards, free = append(members[rank].Shards, free[:missing]...), free[missing:]
	}
	return members
}

// expiry finds out which of several values have not changed for a while. It uses only this process's clock, because the clocks of
// two machines can differ.
type expiry map[string]observation

type observation struct {
	value string
	since time.Time
}

// age returns for how long a key is known to have had its value. now must be later than the read of the value.
func (e expiry) age(key, value string, now time.Time) time.Duration {
	if known, found := e[key]; !found || known.value != value {
		e[key] = observation{value, now}
	}
	return now.Sub(e[key].since)
}
