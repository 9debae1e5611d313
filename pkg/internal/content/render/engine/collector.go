package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// collector collects the objects of a render, validates them, and enforces the limits on their number and size.
type collector struct {
	limits   Limits
	objects  [][]byte
	size     int64
	warnings []string
	// chartCRDs are the names of the CRDs that come from a crds/ directory.
	chartCRDs []string
	// decryption is here because every engine has the collector.
	decryption decryption
}

// addFile adds the objects in a file. The file may have a byte-order mark, and may be UTF-16.
func (c *collector) addFile(name string, content []byte) error {
	for doc := range splitDocuments(asUTF8(content)) {
		if err := c.addDocument(name, doc); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addDocument(file string, doc document) error {
	// Parsing needs many times as much memory as the text, so reject a huge document before parsing it.
	if int64(len(doc.text)) > c.limits.Bytes {
		return fmt.Errorf("%s: %w", file, c.limits.BytesError())
	}
	values, err := doc.decodeObjects()
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, value := range values {
		if value == nil {
			continue
		}
		if err := c.add(value); err != nil {
			return fmt.Errorf("%s: %w", file, doc.withLineNumber(err))
		}
	}
	return nil
}

func (c *collector) add(value any) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errors.New("expected a Kubernetes object, but found a list or a plain value")
	}
	kind, _ := object["kind"].(string)
	if _, hasItems := object["items"]; kind == "List" || (hasItems && strings.HasSuffix(kind, "List")) {
		return c.addList(object, strings.TrimSuffix(kind, "List"))
	}
	if needsDecryption(object) {
		return errEncryptedOutput
	}
	if err := checkObject(object); err != nil {
		return err
	}

	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return errors.New("the object contains a value that JSON cannot express, such as .inf or .nan")
	}
	if len(c.objects) >= c.limits.Objects {
		return c.limits.objectsError()
	}
	if c.size += int64(encoded.Len()); c.size > c.limits.Bytes {
		return c.limits.BytesError()
	}
	c.objects = append(c.objects, encoded.Bytes())
	return nil
}

func (c *collector) addList(list map[string]any, itemKind string) error {
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return errors.New("items must be a list")
	}
	for i, item := range items {
		// The API server omits apiVersion and kind from the items of a typed list, such as a ConfigMapList.
		if object, ok := item.(map[string]any); ok && itemKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
			object["apiVersion"], object["kind"] = list["apiVersion"], itemKind
		}
		if err := c.add(item); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

// checkObject rejects fields that are missing or have the wrong type, which the accessors of Unstructured would
// silently read as empty.
func checkObject(object map[string]any) error {
	for _, name := range []string{"apiVersion", "kind"} {
		if value, _ := object[name].(string); value == "" {
			return fmt.Errorf("%s is missing or is not a string", name)
		}
	}
	metadata, _ := object["metadata"].(map[string]any)
	for _, name := range []string{"name", "generateName", "namespace"} {
		if _, ok := metadata[name].(string); !ok && metadata[name] != nil {
			return fmt.Errorf("metadata.%s must be a string; put it in quotes", name)
		}
	}
	name, _ := metadata["name"].(string)
	generateName, _ := metadata["generateName"].(string)
	if name == "" && generateName == "" {
		return errors.New("metadata.name is missing")
	}
	if err := checkStringMap(metadata, "labels"); err != nil {
		return err
	}
	return checkStringMap(metadata, "annotations")
}

// checkStringMap checks the labels or the annotations. Like kubectl, it treats a null map as absent and a null value as "".
func checkStringMap(metadata map[string]any, name string) error {
	if metadata[name] == nil {
		delete(metadata, name)
		return nil
	}
	entries, ok := metadata[name].(map[string]any)
	if !ok {
		return fmt.Errorf("metadata.%s must be a map", name)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch entries[key].(type) {
		case string:
		case nil:
			entries[key] = ""
		default:
			return fmt.Errorf("metadata.%s[%s] must be a string; put it in quotes", name, key)
		}
	}
	return nil
}
