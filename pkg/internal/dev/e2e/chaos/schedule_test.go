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
	killExecutor              faultKind = "kill the leading executor"
	killManager               faultKind = "kill the leading controller manager"
	killAPIServer             faultKind = "kill convoy's API server"
	killKubeAPIServer         faultKind = "kill kube-apiserver"
	killKubeControllerManager faultKind = "kill kube-controller-manager"
	freezeExecutor            faultKind = "freeze the leading executor"
	freezeManager             faultKind = "freeze the leading controller manager"
)

var faultKinds = []faultKind{
	removeAPIServices, killExecutor, killManager, killAPIServer, killKubeAPIServer, killKubeControllerManager, freezeExecutor, freezeManager,
}

// faultMix is repeated for as many faults as a run has. It begins with each kind once, and has more of those that cost less time.
var faultMix = slices.Concat(faultKinds, []faultKind{
	killExecutor, killManager, killAPIServer, killKubeAPIServer, killKubeControllerManager, freezeExecutor, freezeManager,
	killExecutor, killManager, killAPIServer, killExecutor, killManager, killAPIServer, killExecutor, killManager, killAPIServer, killExecutor,
})

// round is a freeze, a removal of the APIServices, or the kills of one to five different programs.
type round []faultKind

func (f faultKind) isKill() bool {
	return f != removeAPIServices && f != freezeExecutor && f != freezeManager
}

// schedule returns the rounds of a run. The last is a removal of the APIServices, after which all Releases must come to rest anyway.
func schedule(dice *rand.Rand, faults int) []round {
	var rounds []round
	var kills round
	for i := 1; i < faults; i++ {
		kind := faultMix[i%len(faultMix)]
		if !kind.isKill() {
			rounds = append(rounds, round{kind})
			continue
		}
		// The first five kills share a round, which keeps the short run short.
		if slices.Contains(kills, kind) || i > len(faultKinds) && len(kills) > 0 && dice.IntN(4) == 0 {
			rounds, kills = append(rounds, kills), nil
		}
		kills = slices.Insert(kills, dice.IntN(len(kills)+1), kind)
	}
	if len(kills) > 0 {
		rounds = append(rounds, kills)
	}
	dice.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
	return append(rounds, round{removeAPIServices})
}

func TestScheduleHasEveryKindOfFault(t *testing.T) {
	for _, faults := range []int{len(faultKinds), 200} {
		rounds := schedule(dice("schedule"), faults)
		all := slices.Concat(rounds...)
		assert.Len(t, all, faults)
		assert.Subset(t, all, faultKinds)
		assert.Equal(t, round{removeAPIServices}, rounds[len(rounds)-1])
	}
}
