package apply

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/ignore"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// write is one object on its way to the target.
type write struct {
	Applier
	ref     manifest.Ref
	desired *unstructured.Unstructured
	// annotations are convoy's own. They go on last, so that no rule can ignore them.
	annotations map[string]string
	options     core.SyncOptions
	ignored     ignore.Rules
	dryRun      []string

	client dynamic.ResourceInterface
}

func (a Applier) newWrite(object manifest.Object) (*write, error) {
	desired, err := object.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Ref, err)
	}
	desired.SetName(object.Name)
	// A manifest that was exported from a cluster still has these, and they would make the apply conditional.
	for _, field := range []string{"resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "generateName"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", field)
	}
	w := &write{
		Applier: a, ref: object.Ref, desired: desired,
		annotations: map[string]string{core.AnnotationOwner: a.Release.Namespace + "/" + a.Release.Name},
		options:     withOwnOptions(a.Options, desired),
		ignored:     ignore.For(a.Release.Spec.IgnoreDifferences, object.ID()),
	}
	if a.Target.Installation != "" {
		w.annotations[core.AnnotationInstallation] = a.Target.Installation
	}
	if object.PerSync != nil {
		w.annotations[annotationSync] = fmt.Sprint(a.Sync)
	}
	if ttl, found := manifest.TakeTTL(desired); found {
		w.annotations[annotationTTL] = ttl
	}
	if object.Is(manifest.Secret) {
		foldStringData(desired)
	}
	dropPlaceholders(desired)
	return w, nil
}

// foldStringData does what the target would. There, the owner of stringData does not own the data that it becomes,
// so neither a change by others nor the removal of a key would show. What is malformed is left for the target to refuse.
func foldStringData(secret *unstructured.Unstructured) {
	plain, found, err := unstructured.NestedNullCoercingStringMap(secret.Object, "stringData")
	data, isMap := secret.Object["data"].(map[string]any)
	if !found || err != nil || !isMap && secret.Object["data"] != nil {
		return
	}
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secret.Object["data"] = data
	delete(secret.Object, "stringData")
}

// send applies the object, and returns the target's own error.
func (w *write) send(ctx context.Context) (result *unstructured.Unstructured, err error) {
	if w.client, err = w.Target.Writer(w.ref); err != nil {
		return nil, err
	}
	result, err = w.sendKeepingIgnored(ctx)
	if w.options.DropUnknownFields && isOfUnknownField(err) && w.dropUnknownFields(ctx) {
		return w.sendKeepingIgnored(ctx)
	}
	return result, err
}

// sendKeepingIgnored gives the ignored fields their live values. It holds only for the version that those were read from,
// as an autoscaler may be writing at the same moment.
func (w *write) sendKeepingIgnored(ctx context.Context) (result *unstructured.Unstructured, err error) {
	if len(w.ignored) == 0 {
		return w.patch(ctx, w.desired)
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := Get(ctx, w.Target, w.ref)
		if err != nil {
			return err
		}
		body := w.desired.DeepCopy()
		if live != nil {
			if err := w.ignored.KeepLive(ctx, body, live); err != nil {
				return err
			}
			body.SetResourceVersion(live.GetResourceVersion())
		}
		result, err = w.patch(ctx, body)
		return err
	})
	return result, err
}

func (w *write) patch(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	manifest.Label(body, core.LabelOwnerUID, string(w.Release.UID))
	for key, value := range w.annotations {
		manifest.Annotate(body, key, value)
	}
	options := metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: w.dryRun}
	result, err := w.client.Apply(ctx, w.ref.Name, body, options)
	if !w.clashesWithOthers(ctx, err) {
		return result, err
	}
	overwritten, overwriteErr := w.overwrite(ctx, body)
	switch {
	case overwriteErr != nil:
		return nil, err
	case w.dryRun != nil:
		return overwritten, nil
	case body.GetResourceVersion() != "":
		body.SetResourceVersion(overwritten.GetResourceVersion())
	}
	return w.client.Apply(ctx, w.ref.Name, body, options)
}

// tryCreate asks the target what it would say to the object if that were new.
func (w *write) tryCreate(ctx context.Context, fieldValidation string) error {
	_, err := w.client.Create(ctx, w.desired, metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: fieldValidation, DryRun: []string{metav1.DryRunAll}})
	return err
}

// explain makes an error fit for a status.
func (w *write) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", w.ref, Redact(withoutDumps(err), w.desired))
}

// dump matches where the target quotes a whole Pod template or the like, before it says what is wrong with it.
var dump = regexp.MustCompile(`Invalid value: [\w.]*[{\[].{200,}[}\]]: `)

// withoutDumps keeps the cause within the length of a message.
func withoutDumps(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || refusal.ErrStatus.Details == nil {
		return err
	}
	message := err.Error()
	for _, cause := range refusal.ErrStatus.Details.Causes {
		message = strings.Replace(message, cause.Message, dump.ReplaceAllString(cause.Message, ""), 1)
	}
	return redacted{message, err}
}
