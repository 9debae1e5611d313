package flux

import (
	"fmt"
	"path"
	"strings"
)

// resolveArtifact finds the source from which an ArtifactGenerator builds an artifact, and the path in that source that
// corresponds to dir in the artifact.
func (i *importer) resolveArtifact(artifact key, dir string) (key, string, error) {
	if i.input.Cluster != nil && !i.generatorsRead.Has(artifact.namespace) {
		i.generatorsRead.Insert(artifact.namespace)
		i.readKind(kindArtifactGenerator, artifact.namespace)
	}
	for _, generator := range i.objectsOf(kindArtifactGenerator) {
		if generator.Namespace != artifact.namespace {
			continue
		}
		spec := specOf[artifactGeneratorSpec](i, generator)
		for _, generated := range spec.Artifacts {
			if generated.Name != artifact.name {
				continue
			}
			if alias, inSource, ok := pathInSource(generated.Copy, dir); ok {
				for _, from := range spec.Sources {
					if from.Alias == alias {
						return from.from(generator), inSource, nil
					}
				}
			}
			return key{}, "", fmt.Errorf("%s can be imported only if it copies whole directories of one source, keeps their relative positions, "+
				"and contains %q; refer to the source itself, and list further sources in the Release's spec.additional", artifact, dir)
		}
	}
	return key{}, "", fmt.Errorf("no ArtifactGenerator in the input generates %s", artifact)
}

// pathInSource maps a directory of an artifact to the directory of the source that it was copied from. That is possible only if
// the artifact is a part of one directory tree, because a kustomization can refer to any other directory of the artifact.
func pathInSource(rules []copyRule, dir string) (alias, inSource string, ok bool) {
	var root string
	var isCopied bool
	for n, rule := range rules {
		from, isDirectory := strings.CutSuffix(rule.From, "/**")
		ruleAlias, from, _ := strings.Cut(strings.TrimPrefix(from, "@"), "/")
		from, to := path.Join("/", from), path.Join("/", strings.TrimPrefix(rule.To, "@artifact"))
		ruleRoot, keepsPosition := strings.CutSuffix(from, strings.TrimSuffix(to, "/"))
		if !isDirectory || !keepsPosition || strings.ContainsAny(from, "*?[{") || n > 0 && (ruleAlias != alias || ruleRoot != root) {
			return "", "", false
		}
		alias, root = ruleAlias, ruleRoot
		isCopied = isCopied || to == "/" || strings.HasPrefix("/"+dir+"/", to+"/")
	}
	return alias, path.Join(".", root, dir), isCopied
}
