package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// workflowHealth returns the health of an Argo Workflow. It has no Ready condition, so kstatus always reports it as Current.
func workflowHealth(workflow *unstructured.Unstructured) Verdict {
	phase, _, _ := unstructured.NestedString(workflow.Object, "status", "phase")
	message, _, _ := unstructured.NestedString(workflow.Object, "status", "message")
	switch phase {
	case "Succeeded":
		return Verdict{}
	case "Failed", "Error":
		return Verdict{core.ObjectDegraded, text.WithDetail("it has failed", message)}
	default:
		return Verdict{core.ObjectProgressing, text.WithDetail("it has not finished", message)}
	}
}
