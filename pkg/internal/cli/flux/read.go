package flux

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/content/ciphertext"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	kindKustomization     = "Kustomization"
	kindHelmRelease       = "HelmRelease"
	kindGitRepository     = "GitRepository"
	kindHelmRepository    = "HelmRepository"
	kindOCIRepository     = "OCIRepository"
	kindArtifactGenerator = "ArtifactGenerator"
	kindExternalArtifact  = "ExternalArtifact"
	kindSecret            = "Secret"
	kindConfigMap         = "ConfigMap"

	sourceGroup = "source.toolkit.fluxcd.io"

	originCluster   = "the cluster"
	encryptedAdvice = "the value is encrypted with SOPS, and the import cannot decrypt it; " +
		"move it to a Secret, and refer to that Secret with valuesFrom or postBuild.substituteFrom"
)

// groups contains the API group of each kind that the importer reads.
var groups = map[string]string{
	kindKustomization: "kustomize.toolkit.fluxcd.io", kindHelmRelease: "helm.toolkit.fluxcd.io",
	kindGitRepository: sourceGroup, kindHelmRepository: sourceGroup, kindOCIRepository: sourceGroup,
	kindArtifactGenerator: "source.extensions.fluxcd.io", kindSecret: "", kindConfigMap: "",
}

func isFluxGroup(group string) bool { return strings.HasSuffix(group, ".fluxcd.io") }

func isImported(kind schema.GroupKind) bool {
	group, known := groups[kind.Kind]
	return known && group == kind.Group
}

// key identifies an object.
type key struct {
	kind, namespace, name string
}

func (k key) String() string { return k.kind + " " + k.namespace + "/" + k.name }

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind))
}

// from returns the key that a reference in an object stands for.
func (r objectReference) from(o *object) key {
	return key{r.Kind, cmp.Or(r.Namespace, o.Namespace), r.Name}
}

// object is one of Flux's objects, or a ConfigMap or a Secret that they may refer to.
type object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`
	Status            struct {
		Inventory *struct {
			Entries []struct {
				ID string `json:"id"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
	Data       map[string]string `json:"data"`
	StringData map[string]string `json:"stringData"`
	SOPS       json.RawMessage   `json:"sops"`

	// origin says where the object was read.
	origin string
	// parent is the Kustomization that deploys the object, or the zero value.
	parent key
	// applied is true if the parent has applied this copy of the object, after decrypting it and replacing its variables.
	applied bool
	// built contains the objects in a Kustomization's files. It is nil if they were not read.
	built []deployedObject
	// expanded is true for a Kustomization whose nested objects have been read.
	expanded bool
}

func (o *object) key() key { return key{o.Kind, o.Namespace, o.Name} }

func (i *importer) readFile(file File) {
	data, err := text.Decode(file.Name, file.Data)
	if err != nil {
		i.errs = append(i.errs, err)
		return
	}
	documents, err := inputfile.Documents(data)
	if err != nil {
		i.errs = append(i.errs, fmt.Errorf("%s: %w", file.Name, err))
	}
	for n, document := range documents {
		origin := fmt.Sprintf("%s, document %d", file.Name, n+1)
		if err := cmp.Or(document.StrictErr, i.readDocument(document.JSON, origin)); err != nil {
			i.errs = append(i.errs, fmt.Errorf("%s: %w", origin, err))
		}
	}
}

// readDocument adds an object, or the items of a list, to the input.
func (i *importer) readDocument(data []byte, origin string) error {
	var head *struct {
		metav1.TypeMeta `json:",inline"`
		Items           []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(data, &head); err != nil || head == nil {
		return inputfile.ExplainDecodeError(err)
	}
	kind := head.GroupVersionKind().GroupKind()
	switch {
	case kind.Group == "kustomize.config.k8s.io":
		i.Warnings = append(i.Warnings, origin+": a kustomization in --filename is not built; if it changes Flux's objects, "+
			`and no Kustomization builds it from a --source, import the output of "kubectl kustomize" instead`)
	case head.Kind == "" || head.APIVersion == "":
		return errors.New("apiVersion or kind is missing; each document must be a Kubernetes object")
	case strings.HasSuffix(head.Kind, "List"):
		var errs []error
		for n, item := range head.Items {
			errs = append(errs, i.readDocument(item, fmt.Sprintf("%s, item %d", origin, n+1)))
		}
		return errors.Join(errs...)
	case isImported(kind):
		o, err := i.decodeObject(data, origin)
		if err != nil {
			return err
		}
		if other := i.objects[o.key()]; other != nil {
			return fmt.Errorf(`%s is also defined in %s; if one is a patch of the other, import the output of "kubectl kustomize"`, o.key(), other.origin)
		}
		i.objects[o.key()] = o
	default:
		i.reportOtherKind(kind, origin)
	}
	return nil
}

// reportOtherKind reports an object of Flux that has no equivalent in convoy.
func (i *importer) reportOtherKind(kind schema.GroupKind, origin string) {
	// Flux generates HelmCharts and ExternalArtifacts. A reference to one is reported with the object that contains it.
	if isFluxGroup(kind.Group) && kind.Kind != "HelmChart" && kind.Kind != kindExternalArtifact {
		i.Notices = append(i.Notices, fmt.Sprintf("%s: convoy has no equivalent of Flux's kind %s", origin, kind.Kind))
	}
}

func (i *importer) decodeObject(data []byte, origin string) (*object, error) {
	o := &object{origin: origin}
	if err := json.Unmarshal(data, o); err != nil {
		return nil, inputfile.ExplainDecodeError(err)
	}
	// In the cluster, Flux has already decrypted what it would decrypt.
	if o.SOPS == nil && origin != originCluster {
		var fields map[string]any
		// Unmarshal has succeeded above.
		_ = json.Unmarshal(data, &fields)
		switch paths := ciphertext.FindFields("", fields, ciphertext.IsIn); {
		case len(paths) == 0 || o.Kind == kindConfigMap:
		case o.Kind == kindSecret:
			// A generated Secret does not have the metadata of its encrypted files.
			o.SOPS = json.RawMessage("{}")
		default:
			return nil, fmt.Errorf("%s %q: %s: %s", o.Kind, o.Name, strings.Join(paths, ", "), encryptedAdvice)
		}
	}
	if o.Namespace = cmp.Or(o.Namespace, i.input.Namespace); o.Kind == kindSecret || o.Kind == kindConfigMap {
		return o, nil
	}
	if o.Namespace == "" {
		return nil, fmt.Errorf("%s %q has no namespace; set --namespace", o.Kind, o.Name)
	}
	// Names and labels are used in the shell commands that the importer prints.
	meta := metav1.ObjectMeta{Name: o.Name, Namespace: o.Namespace, Labels: o.Labels, Annotations: o.Annotations}
	if errs := apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > 0 {
		return nil, fmt.Errorf("%s %q: %w", o.Kind, o.Name, errs.ToAggregate())
	}
	if name, namespace := o.Labels[groups[kindKustomization]+"/name"], o.Labels[groups[kindKustomization]+"/namespace"]; name != "" && namespace != "" {
		o.parent, o.applied = key{kindKustomization, namespace, name}, true
	}
	return o, nil
}

// find returns an object from the input or from the cluster, or nil if neither has it.
func (i *importer) find(k key) *object {
	if o, known := i.objects[k]; known || i.input.Cluster == nil {
		return o
	}
	group, known := groups[k.kind]
	if !known || k.name == "" {
		return nil
	}
	data, err := i.input.Cluster.Get(schema.GroupKind{Group: group, Kind: k.kind}, k.namespace, k.name)
	if err == nil && data != nil {
		i.objects[k], err = i.decodeObject(data, originCluster)
	}
	if err != nil {
		i.errs = append(i.errs, fmt.Errorf("reading %s: %w", k, err))
	}
	return i.objects[k]
}

// readKind adds the cluster's objects of a kind to the input.
func (i *importer) readKind(kind, namespace string) {
	items, err := i.input.Cluster.List(schema.GroupKind{Group: groups[kind], Kind: kind}, namespace)
	errs := []error{err}
	for _, item := range items {
		o, err := i.decodeObject(item, originCluster)
		if errs = append(errs, err); err == nil {
			i.objects[o.key()] = o
		}
	}
	if err := errors.Join(errs...); err != nil {
		i.errs = append(i.errs, fmt.Errorf("listing the objects of kind %s: %w", kind, err))
	}
}

// specOf decodes the spec of an object, and reports each field that the importer does not know.
func specOf[T any](i *importer, o *object) *T {
	spec := new(T)
	if o.SOPS != nil {
		i.fail(o, "sops", "the object is encrypted, and a Release cannot be; move its secret values to a Secret")
		return spec
	}
	if o.Spec == nil {
		i.fail(o, "spec", "is missing")
		return spec
	}
	unknown, err := strictjson.UnmarshalStrict(o.Spec, spec)
	if err != nil {
		i.fail(o, "spec", "%v", inputfile.ExplainDecodeError(err))
	}
	for _, err := range unknown {
		if fieldErr, ok := errors.AsType[strictjson.FieldError](err); ok {
			i.notice(o, "spec."+fieldErr.FieldPath(), "%s", adviceForField(fieldErr.FieldPath()))
		}
	}
	return spec
}

// fieldAdvice contains advice for fields of Flux that have no equivalent, by the last part of their path.
var fieldAdvice = map[string]string{
	"verify":             "convoy does not verify signatures",
	"ignore":             "move the patterns to a .sourceignore file in the repository",
	"include":            "add the other repository to spec.additional in the Release",
	"sparseCheckout":     "convoy reads the whole repository; check that the Release's path contains nothing that this field leaves out",
	"proxySecretRef":     "a source cannot have its own proxy",
	"serviceAccountName": "convoy does not use workload identity or image pull secrets here; refer to a Secret instead",
	"configMapRef":       "convoy does not use workload identity here; set the auth field of the Cluster yourself",
	"healthCheckExprs":   "write a HealthRuleSet, and select it in the Release's spec.healthAssessment",
	"readyExpr":          "a Release always waits until its dependency is Ready",
	"preserveValues":     "convoy does not reuse earlier values; add the output of \"helm get values\" to the Release",
	"semverFilter":       "convoy selects a tag only by its version range",
}

func adviceForField(path string) string {
	return cmp.Or(fieldAdvice[path[strings.LastIndex(path, ".")+1:]], "convoy has no equivalent of this field, or its name is misspelled")
}
