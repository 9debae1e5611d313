package engine

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/util/sets"
)

// offlineLoader prevents a schema from loading anything from the network or the disk. It replaces each document with a schema that
// accepts any value. The standard JSON Schema drafts still work, because they are built into the library.
type offlineLoader struct {
	// skipped contains the URLs of the replaced documents.
	skipped []string
}

func (l *offlineLoader) Load(document string) (any, error) {
	l.skipped = append(l.skipped, document)
	return true, nil
}

// describeDocuments lists the first few URLs for a message, without the parts that may contain credentials.
func describeDocuments(documents []string) string {
	const maxListed = 3
	var names []string
	for _, document := range slices.Sorted(slices.Values(documents))[:min(len(documents), maxListed)] {
		if parsed, err := url.Parse(document); err == nil {
			parsed.User, parsed.RawQuery = nil, ""
			names = append(names, strings.TrimPrefix(parsed.String(), "file:///"))
		}
	}
	if more := len(documents) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// dropExternalFragments makes each reference to a part of another document refer to that whole document. The replacement that
// offlineLoader returns has no parts, so the reference could not be resolved otherwise.
func dropExternalFragments(document any) {
	root, _ := document.(map[string]any)
	idKeyword := "$id"
	if draft, _ := root["$schema"].(string); strings.Contains(draft, "/draft-04/") {
		idKeyword = "id"
	}
	rootURL := &url.URL{Scheme: "file", Path: strings.TrimPrefix(schemaURL, "file://")}
	// A schema can embed other documents, each with its own ID.
	embedded := sets.New(schemaURL)
	walkSchemas(root, rootURL, idKeyword, func(_ map[string]any, base *url.URL) { embedded.Insert(base.String()) })
	walkSchemas(root, rootURL, idKeyword, func(schema map[string]any, base *url.URL) {
		for _, keyword := range []string{"$ref", "$dynamicRef"} {
			ref, _ := schema[keyword].(string)
			if target := documentURL(base, ref); !embedded.Has(target.String()) && target.Host != "json-schema.org" {
				schema[keyword], _, _ = strings.Cut(ref, "#")
			}
		}
	})
}

// documentURL returns the URL of the document that a reference points into. It returns base for an invalid reference, which the
// compiler reports.
func documentURL(base *url.URL, ref string) *url.URL {
	document, _, _ := strings.Cut(ref, "#")
	resolved, err := base.Parse(document)
	if document == "" || err != nil {
		return base
	}
	return resolved
}

// walkSchemas calls visit for each schema in a decoded document, with the URL that the schema's references are relative to.
func walkSchemas(value any, base *url.URL, idKeyword string, visit func(schema map[string]any, base *url.URL)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walkSchemas(item, base, idKeyword, visit)
		}
	case map[string]any:
		id, _ := value[idKeyword].(string)
		base = documentURL(base, id)
		visit(value, base)
		for keyword, child := range value {
			switch keyword {
			case "const", "enum", "default", "examples":
				// These keywords contain values, not schemas.
			case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
				// The keys of these maps are names, not keywords.
				named, _ := child.(map[string]any)
				walkSchemas(slices.Collect(maps.Values(named)), base, idKeyword, visit)
			default:
				walkSchemas(child, base, idKeyword, visit)
			}
		}
	}
}

// dropUndecidableRules removes the rules that could reject valid values because a skipped document accepts everything. For
// example, "not" of a skipped document would reject every value.
func dropUndecidableRules(root *jsonschema.Schema, skipped []string) {
	if len(skipped) == 0 {
		return
	}
	incomplete := schemasThatUse(root, skipped)
	for schema := range incomplete {
		if incomplete.Has(schema.Not) {
			schema.Not = nil
		}
		if incomplete.Has(schema.If) {
			schema.If, schema.Then, schema.Else = nil, nil, nil
		}
		if incomplete.HasAny(schema.OneOf...) {
			// It is still certain that at least one alternative must match.
			if len(schema.AnyOf) == 0 {
				schema.AnyOf = schema.OneOf
			}
			schema.OneOf = nil
		}
		if incomplete.Has(schema.Contains) {
			schema.MaxContains = nil
		}
		// The skipped document may be the one that declares a property or an item.
		schema.UnevaluatedProperties, schema.UnevaluatedItems = nil, nil
	}
}

// schemasThatUse returns the schemas under root that are one of the documents, or use one of them directly or indirectly.
func schemasThatUse(root *jsonschema.Schema, documents []string) sets.Set[*jsonschema.Schema] {
	parents := map[*jsonschema.Schema][]*jsonschema.Schema{root: nil}
	var users []*jsonschema.Schema
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		schema := queue[0]
		if slices.Contains(documents, strings.TrimSuffix(schema.Location, "#")) {
			users = append(users, schema)
		}
		for _, child := range subschemas(schema) {
			if _, seen := parents[child]; !seen {
				queue = append(queue, child)
			}
			parents[child] = append(parents[child], schema)
		}
	}
	found := sets.New[*jsonschema.Schema]()
	for ; len(users) > 0; users = users[1:] {
		if schema := users[0]; !found.Has(schema) {
			found.Insert(schema)
			users = append(users, parents[schema]...)
		}
	}
	return found
}

func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, []*jsonschema.Schema{
		s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else, s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems,
	})
	if s.DynamicRef != nil {
		all = append(all, s.DynamicRef.Ref)
	}
	all = slices.AppendSeq(all, maps.Values(s.Properties))
	all = slices.AppendSeq(all, maps.Values(s.PatternProperties))
	all = slices.AppendSeq(all, maps.Values(s.DependentSchemas))
	for _, field := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch field := field.(type) {
		case *jsonschema.Schema:
			all = append(all, field)
		case []*jsonschema.Schema:
			all = append(all, field...)
		}
	}
	return slices.DeleteFunc(all, func(child *jsonschema.Schema) bool { return child == nil })
}
