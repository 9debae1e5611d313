package shard

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/sharding"
)

func TestTheAPIServerSelectsTheNamespacesThatAShardOwns(t *testing.T) {
	for _, count := range []int{1, 2, 3, 7, MaxCount} {
		for index := range count {
			shard := Shard{index, count}
			selector, err := sharding.Parse(shard.Selector())
			require.NoError(t, err)
			var owned int
			for i := range 1000 {
				namespace := fmt.Sprint(i, "-team")
				selected, err := selector.Matches(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
				require.NoError(t, err)
				require.Equal(t, selected, shard.Owns(namespace), "%s in %+v", namespace, shard)
				if selected {
					owned++
				}
			}
			assert.InEpsilon(t, 1000/count, owned, 0.6, "%+v", shard)
		}
	}
}

func TestTheFirstShardOwnsObjectsWithoutANamespace(t *testing.T) {
	assert.True(t, Shard{0, 4}.Owns(""))
	assert.False(t, Shard{3, 4}.Owns(""))
	assert.True(t, Shard{}.Owns("shop"))
}
