package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxStrictErrors is the maximum number of unknown fields that the strict decoder reports. It silently ignores any further
// unknown fields.
const maxStrictErrors = 100

// File is a YAML or JSON file that contains Applications. Name is used in messages.
type File struct {
	Name string
	Data []byte
}

// reader collects the Applications from several files.
type reader struct {
	applications []*application
	sets         []*applicationSet
	clusters     []*clusterSecret
	// skipped contains a notice for each object that is not imported.
	skipped []string
}

func (r *reader) readFile(file File) error {
	data, err := text.Decode(file.Name, file.Data)
	if err != nil {
		return err
	}
	all, err := inputfile.Documents(data)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	var errs []error
	for i, document := range all {
		errs = append(errs, r.readObject(document, fmt.Sprintf("%s, document %d", file.Name, i+1), ""))
	}
	return errors.Join(errs...)
}

// adviceForKind contains advice for the other kinds of objects that users of Argo CD are likely to pass to the importer.
var adviceForKind = map[string]string{
	"AppProject": "put the project's Releases in their own namespace, with a Cluster whose identity has only the permissions that the project allowed",
	"Secret":     "if the Secret contains credentials for a repository or a cluster, refer to them in the auth field of the source or the Cluster",
}

// readObject reads an object or a list of objects. impliedKind is used if the object has no kind, which is allowed for the items
// of an ApplicationList.
func (r *reader) readObject(object inputfile.Document, origin, impliedKind string) error {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name   any            `json:"name"`
			Labels map[string]any `json:"labels"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}
	// A JSON array is treated as a List. An empty document is null, which decodes as an empty list.
	if json.Unmarshal(object.JSON, &head.Items) == nil {
		head.Kind = "List"
	} else if err := json.Unmarshal(object.JSON, &head); err != nil {
		return fmt.Errorf("%s: %w", origin, inputfile.ExplainDecodeError(err))
	}
	switch kind, name := cmp.Or(head.Kind, impliedKind), fmt.Sprint(cmp.Or(head.Metadata.Name, any(""))); {
	case kind == "":
		return fmt.Errorf("%s: kind is missing; each document must be a Kubernetes object", origin)
	case kind == "List" || kind == "ApplicationList" || kind == "ApplicationSetList" || kind == "SecretList":
		var errs []error
		if object.StrictErr != nil {
			errs = append(errs, fmt.Errorf("%s: %w", origin, object.StrictErr))
		}
		for i, item := range head.Items {
			errs = append(errs, r.readObject(inputfile.Document{JSON: item}, fmt.Sprintf("%s, item %d", origin, i+1), strings.TrimSuffix(kind, "List")))
		}
		return errors.Join(errs...)
	case kind == "Secret" && head.Metadata.Labels[secretTypeLabel] == "cluster":
		secret := &clusterSecret{}
		if err := json.Unmarshal(object.JSON, secret); err != nil {
			return fmt.Errorf("%s: Secret %q: %w", origin, name, inputfile.ExplainDecodeError(err))
		}
		r.clusters = append(r.clusters, secret)
		return nil
	case kind != "Application" && kind != "ApplicationSet" || head.APIVersion != "" && !strings.HasPrefix(head.APIVersion, "argoproj.io/"):
		r.skip(kind, name)
		return nil
	case kind == "ApplicationSet":
		set := &applicationSet{}
		var err error
		if set.unknownFields, err = decode(object, set); err != nil {
			r.skipped = append(r.skipped, fmt.Sprintf("ApplicationSet %q: %v", name, err))
		} else {
			r.sets = append(r.sets, set)
		}
		return nil
	default:
		app := &application{}
		var err error
		if app.unknownFields, err = decode(object, app); err != nil {
			return fmt.Errorf("%s: Application %q: %w", origin, name, err)
		}
		app.origin, r.applications = origin, append(r.applications, app)
		return nil
	}
}

func (r *reader) skip(kind, name string) {
	r.skipped = append(r.skipped, fmt.Sprintf("%s %q: only Argo CD Applications and ApplicationSets can be imported; %s",
		kind, name, cmp.Or(adviceForKind[kind], "if you need this object, apply it separately")))
}

// decode decodes an object, and returns the paths of the fields that the type of into does not declare.
func decode(object inputfile.Document, into any) (unknownFields []string, err error) {
	strictErrs, err := strictjson.UnmarshalStrict(object.JSON, into)
	if err := cmp.Or(object.StrictErr, inputfile.ExplainDecodeError(err)); err != nil {
		return nil, err
	}
	if len(strictErrs) >= maxStrictErrors {
		return nil, fmt.Errorf("found %d or more unknown fields, which is too many to report; the first error is: %w", maxStrictErrors, strictErrs[0])
	}
	for _, strictErr := range strictErrs {
		var field strictjson.FieldError
		if !errors.As(strictErr, &field) || !strings.HasPrefix(strictErr.Error(), "unknown field") {
			return nil, strictErr
		}
		unknownFields = append(unknownFields, field.FieldPath())
	}
	return unknownFields, nil
}
