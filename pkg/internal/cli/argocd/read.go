package argocd

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	strictyaml "go.yaml.in/yaml/v3"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxStrictErrors is how many unknown fields the decoder reports before it falls silent.
const maxStrictErrors = 100

// File is YAML or JSON that holds Applications, and what to call it.
type File struct {
	Name string
	Data []byte
}

// document is a document of a file, as JSON.
type document struct {
	json []byte
	// flaw is what the conversion to JSON has passed over, such as a duplicate key.
	flaw error
}

// documents splits YAML, or the run of JSON values that jq prints.
func documents(data []byte) ([]document, error) {
	var found []document
	for values := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return yamlDocuments(data)
		}
		found = append(found, document{json: value})
	}
}

func yamlDocuments(data []byte) ([]document, error) {
	var found []document
	for stream := yamlstream.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		text, err := stream.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		var converted []byte
		if err == nil {
			converted, err = yaml.YAMLToJSON(text)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", len(found)+1, err)
		}
		found = append(found, document{converted, strictyaml.Unmarshal(text, new(any))})
	}
}

// reader gathers the Applications of files.
type reader struct {
	applications []*application
	// skipped has a notice for each object of another kind.
	skipped []string
}

func (r *reader) readFile(file File) error {
	data, err := text.Decode(file.Name, file.Data)
	if err != nil {
		return err
	}
	all, err := documents(data)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	var errs []error
	for i, document := range all {
		errs = append(errs, r.readObject(document, fmt.Sprintf("%s, document %d", file.Name, i+1), ""))
	}
	return errors.Join(errs...)
}

var insteadOfKind = map[string]string{
	"ApplicationSet": "import the Applications that it has made",
	"AppProject":     "give its Releases a namespace, and a Cluster whose identity has no more rights than the project gave",
	"Secret":         "if it holds the credentials of a repository or a cluster, refer to them in the source's or the Cluster's auth",
}

// readObject reads an object, or a list of them. The items of an ApplicationList need not state their kind.
func (r *reader) readObject(object document, origin, impliedKind string) error {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name any }
		Items            []json.RawMessage
	}
	// An empty document reads as an empty list.
	if json.Unmarshal(object.json, &head.Items) == nil {
		head.Kind = "List"
	} else if err := json.Unmarshal(object.json, &head); err != nil {
		return fmt.Errorf("%s: %w", origin, explainDecoding(err))
	}
	switch kind, name := cmp.Or(head.Kind, impliedKind), fmt.Sprint(cmp.Or(head.Metadata.Name, any(""))); {
	case kind == "":
		return fmt.Errorf("%s has no kind", origin)
	case kind == "List" || kind == "ApplicationList":
		var errs []error
		if object.flaw != nil {
			errs = append(errs, fmt.Errorf("%s: %w", origin, object.flaw))
		}
		for i, item := range head.Items {
			errs = append(errs, r.readObject(document{json: item}, fmt.Sprintf("%s, item %d", origin, i+1), strings.TrimSuffix(kind, "List")))
		}
		return errors.Join(errs...)
	case kind != "Application" || head.APIVersion != "" && !strings.HasPrefix(head.APIVersion, "argoproj.io/"):
		r.skipped = append(r.skipped, fmt.Sprintf("%s %q: it is no Application of Argo CD; %s", kind, name, cmp.Or(insteadOfKind[kind], "apply it by itself")))
		return nil
	default:
		app, err := decodeApplication(object)
		if err != nil {
			return fmt.Errorf("%s: Application %q: %w", origin, name, err)
		}
		app.origin, r.applications = origin, append(r.applications, app)
		return nil
	}
}

func decodeApplication(object document) (*application, error) {
	app := &application{}
	flaws, err := strictjson.UnmarshalStrict(object.json, app)
	if err := cmp.Or(object.flaw, explainDecoding(err)); err != nil {
		return nil, err
	}
	if len(flaws) >= maxStrictErrors {
		return nil, fmt.Errorf("it has %d or more unknown fields; the first is: %w", maxStrictErrors, flaws[0])
	}
	for _, flaw := range flaws {
		var field strictjson.FieldError
		if !errors.As(flaw, &field) || !strings.HasPrefix(flaw.Error(), "unknown field") {
			return nil, flaw
		}
		app.unknown = append(app.unknown, field.FieldPath())
	}
	return app, nil
}

var shapes = map[reflect.Kind]string{
	reflect.String: "a string (quote it)", reflect.Bool: "true or false", reflect.Int32: "a whole number", reflect.Int64: "a whole number",
	reflect.Slice: "a list", reflect.Map: "a mapping", reflect.Struct: "a mapping",
}

// explainDecoding says in the user's terms that a field has the wrong type.
func explainDecoding(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s must be %s, and is of the type %s", cmp.Or(mismatch.Field, "it"), cmp.Or(shapes[mismatch.Type.Kind()], mismatch.Type.String()), mismatch.Value)
}
