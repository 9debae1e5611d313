package typeerror

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestFind(t *testing.T) {
	for document, want := range map[string]Mismatch{
		`[]`:                                  {Fields: []string{}, Got: List},
		`{"spec": {"hostPID": "yes"}}`:        {Fields: []string{"spec", "hostPID"}, Want: Boolean, Got: String},
		`{"spec": {"priority": 1.5}}`:         {Fields: []string{"spec", "priority"}, Want: Int32, Got: Number, Number: "1.5"},
		`{"spec": {"containers": {}}}`:        {Fields: []string{"spec", "containers"}, Want: List, Got: Map},
		`{"metadata": {"labels": true}}`:      {Fields: []string{"metadata", "labels"}, Want: Map, Got: Boolean},
		`{"spec": {"volumes": [{"nfs": 1}]}}`: {Fields: []string{"spec", "volumes", "nfs"}, Got: Number},
	} {
		err := json.Unmarshal([]byte(document), &corev1.Pod{})
		require.Error(t, err, document)
		got, _ := Find(err.Error())
		assert.Equal(t, want, got, document)
		assert.Equal(t, "before: "+want.Path()+", after", Replace("before: "+err.Error()+", after", Mismatch.Path), document)
	}
}
