package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAWorkflowIsHealthyOnlyWhenItHasSucceeded(t *testing.T) {
	for phase, want := range map[string]core.ObjectHealth{
		"": core.ObjectProgressing, "Pending": core.ObjectProgressing, "Running": core.ObjectProgressing,
		"Succeeded": "", "Failed": core.ObjectDegraded, "Error": core.ObjectDegraded,
	} {
		workflow := map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "status": map[string]any{"phase": phase}}
		assert.Equal(t, want, BuiltIn(&unstructured.Unstructured{Object: workflow}).Problem, phase)
	}
}
