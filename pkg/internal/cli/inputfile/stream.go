package inputfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	strictyaml "go.yaml.in/yaml/v3"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Document is one document of a file, converted to JSON.
type Document struct {
	JSON []byte
	// StrictErr is an error that the conversion to JSON ignored, such as a duplicate key.
	StrictErr error
}

// Documents splits a file into documents. The file can be a YAML stream, or a sequence of JSON values such as the output of jq.
func Documents(data []byte) ([]Document, error) {
	var found []Document
	for values := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return YAMLDocuments(data)
		}
		found = append(found, Document{JSON: value})
	}
}

// YAMLDocuments splits a YAML stream into documents.
func YAMLDocuments(data []byte) ([]Document, error) {
	var found []Document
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
			return nil, fmt.Errorf("document %d: %w", len(found)+1, ExplainDecodeError(err))
		}
		found = append(found, Document{converted, ExplainDecodeError(strictyaml.Unmarshal(text, new(any)))})
	}
}
