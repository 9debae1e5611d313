package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryKindHasItsOwnShortName(t *testing.T) {
	a := newApp(t)
	rows := strings.Split(strings.TrimSpace(a.MustKubectl("api-resources", "--categories=convoy", "--no-headers")), "\n")
	require.Greater(t, len(rows), 9)
	var seen []string
	for _, row := range rows {
		shortName := strings.Fields(row)[1]
		assert.Regexp(t, "^cv[a-z]+$", shortName, row)
		assert.NotContains(t, seen, shortName)
		seen = append(seen, shortName)
	}
	assert.Equal(t, "cluster.core.convoy.kumodo.io/local\ngitrepository.source.convoy.kumodo.io/files\n",
		a.MustKubectl("get", "cvcluster,cvgit", "--output=name"))
}
