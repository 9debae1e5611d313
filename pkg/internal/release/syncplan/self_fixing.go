package syncplan

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Admission says only in the text of an error which webhook, quota or policy has rejected a request.
var (
	webhookUnreachable = regexp.MustCompile(`(?:failed calling webhook "([^"]+)"|conversion webhook for .* failed)(?:.*"https://([^./]+)\.([^./]+)\.svc)?`)
	webhookDenied      = regexp.MustCompile(`admission webhook "([^"]+)" denied the request`)
	quotaExceeded      = regexp.MustCompile(`(?:exceeded|failed) quota: ([^,: ]+)`)
	policyDenied       = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)'`)
	limitRangeViolated = regexp.MustCompile(`(?:minimum|maximum) \S+ usage per \w+ is|max limit to request ratio per \w+ is`)
	podSecurityDenied  = regexp.MustCompile(`violates PodSecurity "`)
)

// MayBeFixedBy reports whether a sync of the content may itself remove the cause of a failure before it applies the object.
// Such a failure does not stop the sync in its dry run, which would otherwise keep the fix from ever being applied.
// deployed is the content that is on the cluster, and is empty if that is not known.
func (f Failure) MayBeFixedBy(content, deployed *revision.Content) bool {
	if f.IsMissingDependency(content) {
		return true
	}
	isFix := f.fixes(content)
	return isFix != nil && slices.ContainsFunc(content.Objects(), func(object manifest.Object) bool {
		comesInTime := object.Ref != f.Object.Ref && manifest.CompareApplyOrder(object.Placed, f.Object.Placed) <= 0
		return comesInTime && isFix(object.Ref) && !slices.ContainsFunc(deployed.Render.Objects, func(old manifest.Object) bool {
			return old.Digest == object.Digest && old.Ref == object.Ref
		})
	})
}

// fixes returns a function that reports whether a change to an object could fix the failure. It returns nil if no change could.
func (f Failure) fixes(content *revision.Content) func(manifest.Ref) bool {
	is := func(kind, namespace, name string) func(manifest.Ref) bool {
		return func(ref manifest.Ref) bool {
			return ref.Kind == kind && ref.Namespace == namespace && (name == "" || ref.Name == name)
		}
	}
	if match := webhookUnreachable.FindStringSubmatch(f.Message); match != nil {
		// Many operators register their webhooks at run time, so the render may contain only the Service.
		service := manifest.Ref{APIVersion: "v1", Kind: "Service", Name: match[2], Namespace: match[3]}
		if configuresWebhook(content, match[1]) || content.Render.Contains(service) {
			// The server may be down because of its image, its configuration, its certificate or its permissions.
			return func(manifest.Ref) bool { return true }
		}
	}
	if match := webhookDenied.FindStringSubmatch(f.Message); match != nil && configuresWebhook(content, match[1]) {
		// A new version of the server may accept the object.
		return func(ref manifest.Ref) bool { return ref.ID().Group == "apps" || isWebhookConfiguration(ref) }
	}
	if match := quotaExceeded.FindStringSubmatch(f.Message); match != nil {
		return is("ResourceQuota", f.Object.Namespace, match[1])
	}
	if match := policyDenied.FindStringSubmatch(f.Message); match != nil {
		return func(ref manifest.Ref) bool {
			return is("ValidatingAdmissionPolicy", "", match[1])(ref) || is("ValidatingAdmissionPolicyBinding", "", match[2])(ref)
		}
	}
	switch {
	case limitRangeViolated.MatchString(f.Message):
		return is("LimitRange", f.Object.Namespace, "")
	case podSecurityDenied.MatchString(f.Message):
		return is("Namespace", "", f.Object.Namespace)
	default:
		return nil
	}
}

func isWebhookConfiguration(ref manifest.Ref) bool {
	return ref.Kind == "ValidatingWebhookConfiguration" || ref.Kind == "MutatingWebhookConfiguration"
}

// configuresWebhook reports whether the content has the configuration of an admission webhook with this name.
func configuresWebhook(content *revision.Content, name string) bool {
	type webhook struct {
		Name string `json:"name"`
	}
	return slices.ContainsFunc(content.Render.Objects, func(object manifest.Object) bool {
		var configuration struct {
			Webhooks []webhook `json:"webhooks"`
		}
		return isWebhookConfiguration(object.Ref) && json.Unmarshal(object.JSON, &configuration) == nil && slices.Contains(configuration.Webhooks, webhook{name})
	})
}
