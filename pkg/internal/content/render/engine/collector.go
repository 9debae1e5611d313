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

// collector gathers the objects of a render, checks them, and holds them to the limits.
type collector struct {
	limits   Limits
	objects  [][]byte
	size     int64
	warnings []string
}

// addFile adds the objects in a file as somebody saved it.
func (c *collector) addFile(name string, content []byte) error {
	for doc := range splitDocuments(asUTF8(content)) {
		if err := c.addDocument(name, doc); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addDocument(file string, doc document) error {
	// Parsing takes many times the size of the text, so a huge one is refused unread.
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
			return fmt.Errorf("%s: %w", file, doc.locate(err))
		}
	}
	return nil
}

func (c *collector) add(value any) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errors.New("it is not a Kubernetes object, but a list or a plain value")
	}
	kind, _ := object["kind"].(string)
	if _, hasItems := object["items"]; kind == "List" || (hasItems && strings.HasSuffix(kind, "List")) {
		return c.addList(object, strings.TrimSuffix(kind, "List"))
	}
	if err := checkObject(object); err != nil {
		return err
	}

	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return errors.New("it holds a value that JSON cannot express, such as .inf or .nan")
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
		// The API server leaves the type off the items of a typed list.
		if object, ok := item.(map[string]any); ok && itemKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
			object["apiVersion"], object["kind"] = list["apiVersion"], itemKind
		}
		if err := c.add(item); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

// checkObject refuses what the accessors of Unstructured would read as empty without a word.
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

// checkStringMap reads nulls as kubectl does: a null map is no map, and a null value is empty.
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
