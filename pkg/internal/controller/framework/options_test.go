package framework

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
)

func TestAControllerDoesNotStartWithoutAtomicFIFO(t *testing.T) {
	valid := options{shards: 1, workers: 1}
	require.NoError(t, valid.validate())
	featurestesting.SetFeatureDuringTest(t, features.AtomicFIFO, false)
	require.ErrorContains(t, valid.validate(), "KUBE_FEATURE_AtomicFIFO")
}
