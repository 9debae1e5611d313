package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func sourceValidator(t *testing.T) func(*core.Source) field.ErrorList {
	return inRelease(t, func(release *core.Release, source *core.Source) { release.Spec.Source = *source })
}

func TestValidateGitSource(t *testing.T) {
	runCases(t, `type: gitRepository, gitRepository: {name: shop}`, "spec.source.", sourceValidator(t), map[string]testCase{
		"the type is required":                  {change: `type: null`, want: errorList{missing("type")}},
		"the type must be known":                {change: `type: svn`, want: errorList{unsupported("type")}},
		"the field of the type is required":     {change: `gitRepository: null`, want: errorList{missing("gitRepository")}},
		"helmRegistry is forbidden":             {change: `helmRegistry: {name: a, chart: {name: a}}`, want: errorList{forbidden("helmRegistry")}},
		"ociRegistry is forbidden":              {change: `ociRegistry: {name: a, artifact: {name: a}}`, want: errorList{forbidden("ociRegistry")}},
		"the name is required":                  {change: `gitRepository: {name: null}`, want: errorList{missing("gitRepository.name")}},
		"another namespace is not allowed":      {change: `gitRepository: {namespace: other}`, want: errorList{invalid("gitRepository.namespace")}},
		"a branch is valid":                     {change: `gitRepository: {ref: {branch: main}}`},
		"a branch and a tag exclude each other": {change: `gitRepository: {ref: {branch: a, tag: b}}`, want: errorList{forbidden("gitRepository.ref")}},
		"a branch and a revision exclude each other": {
			change: `gitRepository: {ref: {branch: a, revision: b}}`,
			want:   errorList{forbidden("gitRepository.ref")},
		},
		"a commit and a range exclude each other": {
			change: `gitRepository: {ref: {commit: ` + letters(40) + `, semver: 1.x}}`,
			want:   errorList{forbidden("gitRepository.ref")},
		},
		"a full commit hash is valid":     {change: `gitRepository: {ref: {commit: ` + letters(40) + `}}`},
		"a commit may not be abbreviated": {change: `gitRepository: {ref: {commit: abc1234}}`, want: errorList{invalid("gitRepository.ref.commit")}},
		"a revision may be abbreviated":   {change: `gitRepository: {ref: {revision: abc1234}}`},
		"a version range is valid":        {change: `gitRepository: {ref: {semver: ">=1.2 <2"}}`},
		"semver must be a version range":  {change: `gitRepository: {ref: {semver: latest}}`, want: errorList{invalid("gitRepository.ref.semver")}},
	})
}

func TestValidateHelmRegistrySource(t *testing.T) {
	runCases(t, `type: helmRegistry, helmRegistry: {name: charts, chart: {name: web}}`, "spec.source.", sourceValidator(t), map[string]testCase{
		"the field of the type is required": {change: `helmRegistry: null`, want: errorList{missing("helmRegistry")}},
		"gitRepository is forbidden":        {change: `gitRepository: {name: a}`, want: errorList{forbidden("gitRepository")}},
		"the name is required":              {change: `helmRegistry: {name: null}`, want: errorList{missing("helmRegistry.name")}},
		"the chart's name is required":      {change: `helmRegistry: {chart: {name: null}}`, want: errorList{missing("helmRegistry.chart.name")}},
		"the version may be a range":        {change: `helmRegistry: {chart: {version: 1.x}}`},
		"the version may have a digest":     {change: `helmRegistry: {chart: {version: "1.0.0@sha256:` + letters(64) + `"}}`},
		"the digest may not be abbreviated": {change: `helmRegistry: {chart: {version: "1.0.0@sha256:a"}}`, want: errorList{invalid("helmRegistry.chart.version")}},
		"the version may not be a tag":      {change: `helmRegistry: {chart: {version: latest}}`, want: errorList{invalid("helmRegistry.chart.version")}},
	})
}

func TestValidateOCIRegistrySource(t *testing.T) {
	runCases(t, `type: ociRegistry, ociRegistry: {name: charts, artifact: {name: team/web}}`, "spec.source.", sourceValidator(t), map[string]testCase{
		"the field of the type is required": {change: `ociRegistry: null`, want: errorList{missing("ociRegistry")}},
		"the name is required":              {change: `ociRegistry: {name: null}`, want: errorList{missing("ociRegistry.name")}},
		"the artifact's name is required":   {change: `ociRegistry: {artifact: {name: null}}`, want: errorList{missing("ociRegistry.artifact.name")}},
		"the artifact may not leave the registry's prefix": {
			change: `ociRegistry: {artifact: {name: ../a}}`,
			want:   errorList{invalid("ociRegistry.artifact.name")},
		},
		"the artifact's name must be in lower case": {change: `ociRegistry: {artifact: {name: Web}}`, want: errorList{invalid("ociRegistry.artifact.name")}},
		"the version may be a tag":                  {change: `ociRegistry: {artifact: {version: latest}}`},
		"the version may be a range":                {change: `ociRegistry: {artifact: {version: ">=1 <2"}}`},
		"the version may be a digest":               {change: `ociRegistry: {artifact: {version: "sha256:` + letters(64) + `"}}`},
		"the version may be a tag with a digest":    {change: `ociRegistry: {artifact: {version: "v1@sha256:` + letters(64) + `"}}`},
		"a digest may not be abbreviated": {
			change: `ociRegistry: {artifact: {version: "sha256:abc"}}`,
			want:   errorList{invalid("ociRegistry.artifact.version")},
		},
		"a tag may not contain a colon": {change: `ociRegistry: {artifact: {version: "a:b"}}`, want: errorList{invalid("ociRegistry.artifact.version")}},
	})
}
