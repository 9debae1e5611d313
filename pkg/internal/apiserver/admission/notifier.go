package admission

import (
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/server/options"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// checkNotifier requires permission to get the Secrets of a receiver whenever the receiver or the trusted certificates change.
func (r *referenceAuthorization) checkNotifier(ctx context.Context, attrs admission.Attributes, notifier notification.Notifier) error {
	old, isUpdate := notification.NotifierOf(attrs.GetOldObject())
	if !isUpdate || !equality.Semantic.DeepEqual(receiverOf(notifier.Spec), receiverOf(old.Spec)) {
		for _, secret := range notifier.Secrets() {
			if err := r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "secrets", Namespace: secret.Namespace, Name: secret.Name},
				fmt.Sprintf("sending notifications with Secret %q requires permission to get it", secret.Name), "get"); err != nil {
				return err
			}
		}
	}
	if !notifier.Spec.IncludeLogs || isUpdate && notifier.Generation == old.Generation {
		return nil
	}
	// This is only an early error. The controller checks the author's permission for each log that it sends, in that log's namespace.
	const reason = "changing a Notifier that has spec.includeLogs requires permission to get hookruns or pods/log"
	err := r.require(ctx, attrs, authorizer.AttributesRecord{APIGroup: core.GroupName, Resource: "hookruns", Namespace: notifier.Namespace}, reason, "get")
	if apierrors.IsForbidden(err) {
		return r.require(ctx, attrs, authorizer.AttributesRecord{Resource: "pods", Subresource: "log", Namespace: notifier.Namespace}, reason, "get")
	}
	return err
}

// receiverOf returns the fields that decide which credentials are sent, and to which server.
func receiverOf(spec *extensions.NotifierSpec) extensions.NotifierSpec {
	receiver := *spec
	receiver.ReleaseSelector, receiver.FleetSelector = nil, nil
	receiver.Events, receiver.If, receiver.Template, receiver.IncludeLogs = nil, "", "", false
	return receiver
}

// RegisterNotifierHosts adds the plugin that rejects a Notifier whose host is not allowed. If hosts is empty, sourceHosts applies.
func RegisterNotifierHosts(chain *options.AdmissionOptions, hosts, sourceHosts *address.Hosts) {
	chain.Plugins.Register("NotifierHosts", func(io.Reader) (admission.Interface, error) {
		return notifierHosts{admission.NewHandler(admission.Create, admission.Update), hosts.Or(sourceHosts)}, nil
	})
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder, "NotifierHosts")
}

// notifierHosts only gives an early error, like sourceHosts. It cannot see a URL that is in a Secret.
type notifierHosts struct {
	*admission.Handler
	hosts *address.Hosts
}

var _ admission.ValidationInterface = notifierHosts{}

func (n notifierHosts) Validate(_ context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	notifier, isNotifier := notification.NotifierOf(attrs.GetObject())
	if old, isUpdate := notification.NotifierOf(attrs.GetOldObject()); !isNotifier || isUpdate && old.PublicURL() == notifier.PublicURL() {
		return nil
	}
	if url, err := address.Parse(notifier.PublicURL()); err == nil && n.hosts.Check(url) != nil {
		return admission.NewForbidden(attrs, fmt.Errorf("host %q is not allowed; ask an administrator to add it to --allowed-notifier-hosts", url.Host))
	}
	return nil
}
