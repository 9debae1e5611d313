package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

type faultKind string

const (
	removeAPIServices         faultKind = "remove the APIServices"
	killExecutor              faultKind = "kill a leading executor"
	killManager               faultKind = "kill a leading controller manager"
	killAPIServer             faultKind = "kill convoy's API server"
	killKubeAPIServer         faultKind = "kill kube-apiserver"
	killKubeControllerManager faultKind = "kill kube-controller-manager"
	freezeExecutor            faultKind = "freeze a leading executor"
	freezeManager             faultKind = "freeze a leading controller manager"
	changeShards              faultKind = "change the number of shards"
)

var faultKinds = []faultKind{
	removeAPIServices, killExecutor, killManager, killAPIServer, killKubeAPIServer, killKubeControllerManager, freezeExecutor, freezeManager,
	changeShards,
}

// faultMix is repeated until the test has enough faults. It starts with one fault of each kind, and has more of the kinds that
// take less time.
var faultMix = slices.Concat(faultKinds, []faultKind{
	killExecutor, killManager, killAPIServer, killKubeAPIServer, killKubeControllerManager, freezeExecutor, freezeManager,
	killExecutor, killManager, killAPIServer, killExecutor, killManager, killAPIServer, killExecutor, killManager, killAPIServer, killExecutor,
})

// round is a freeze, a removal of the APIServices, a change of the number of shards, or the kills of one to five different programs.
type round []faultKind

func (f faultKind) isKill() bool {
	return f != removeAPIServices && f != freezeExecutor && f != freezeManager && f != changeShards
}

// schedule returns the rounds of a test run. The last round removes the APIServices, because all Releases must become idle both
// after such a round and at the end of the test.
func schedule(rng *rand.Rand, faults int) []round {
	var rounds []round
	var kills round
	for i := 1; i < faults; i++ {
		kind := faultMix[i%len(faultMix)]
		if !kind.isKill() {
			rounds = append(rounds, round{kind})
			continue
		}
		// The first five kills are in the same round, to keep the default test run short.
		if slices.Contains(kills, kind) || i > len(faultKinds) && len(kills) > 0 && rng.IntN(4) == 0 {
			rounds, kills = append(rounds, kills), nil
		}
		kills = slices.Insert(kills, rng.IntN(len(kills)+1), kind)
	}
	if len(kills) > 0 {
		rounds = append(rounds, kills)
	}
	rng.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
	return append(rounds, round{removeAPIServices})
}

func TestTheScheduleHasEveryKindOfFault(t *testing.T) {
	for _, faults := range []int{len(faultKinds), 200} {
		rounds := schedule(newRand("schedule"), faults)
		all := slices.Concat(rounds...)
		assert.Len(t, all, faults)
		assert.Subset(t, all, faultKinds)
		assert.Equal(t, round{removeAPIServices}, rounds[len(rounds)-1])
	}
}
