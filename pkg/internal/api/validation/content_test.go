package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func contentValidator(t *testing.T) func(*core.Content) field.ErrorList {
	return inRelease(t, func(release *core.Release, content *core.Content) { release.Spec.Content = *content })
}

func TestValidateContentType(t *testing.T) {
	runCases(t, `type: auto`, "spec.content.", contentValidator(t), map[string]testCase{
		"the type is required":                         {change: `type: null`, want: errorList{missing("type")}},
		"the type must be known":                       {change: `type: cue`, want: errorList{unsupported("type")}},
		"the type helm needs its field":                {change: `type: helm`, want: errorList{missing("helm")}},
		"the type manifests needs its field":           {change: `type: manifests`, want: errorList{missing("manifests")}},
		"the type kustomize needs its field":           {change: `type: kustomize`, want: errorList{missing("kustomize")}},
		"the type jsonnet needs its field":             {change: `type: jsonnet`, want: errorList{missing("jsonnet")}},
		"the type plugin needs its field":              {change: `type: plugin`, want: errorList{missing("plugin")}},
		"the field of another type is forbidden":       {change: `helm: {}`, want: errorList{forbidden("helm")}},
		"auto is forbidden with another type":          {change: `type: plugin, auto: {}`, want: errorList{missing("plugin"), forbidden("auto")}},
		"auto may have a path":                         {change: `auto: {path: apps/shop}`},
		"the path may not leave the source":            {change: `auto: {path: ..}`, want: errorList{invalid("auto.path")}},
		"the path may not leave the source indirectly": {change: `auto: {path: a/../../b}`, want: errorList{invalid("auto.path")}},
		"the path may not be absolute":                 {change: `auto: {path: /etc}`, want: errorList{invalid("auto.path")}},
		"a directory's name may start with two dots":   {change: `auto: {path: ..data}`},
		"compatibility may be ArgoCD":                  {change: `compatibility: ArgoCD`},
		"compatibility must be known":                  {change: `compatibility: Fleet`, want: errorList{unsupported("compatibility")}},
	})
}

func TestValidateManifestsContent(t *testing.T) {
	runCases(t, `type: manifests, manifests: {}`, "spec.content.manifests.", contentValidator(t), map[string]testCase{
		"a path may not leave the source":                    {change: `manifests: {paths: [deploy, ../a]}`, want: errorList{invalid("paths[1]")}},
		"include must close its braces":                      {change: `manifests: {include: '{a,b'}`, want: errorList{invalid("include")}},
		"exclude must close its brackets":                    {change: `manifests: {exclude: '[a'}`, want: errorList{invalid("exclude")}},
		"a brace in a class or after a backslash is literal": {change: `manifests: {include: '{a,[{]}', exclude: '\{'}`},
		"targetNamespace must be a DNS label":                {change: `manifests: {targetNamespace: Shop}`, want: errorList{invalid("targetNamespace")}},
		"the Jsonnet options are validated":                  {change: `manifests: {jsonnet: {libs: [../lib]}}`, want: errorList{invalid("jsonnet.libs[0]")}},
	})
}

func TestValidateJsonnetContent(t *testing.T) {
	runCases(t, `type: jsonnet, jsonnet: {path: main.jsonnet}`, "spec.content.jsonnet.", contentValidator(t), map[string]testCase{
		"the path is required":                  {change: `jsonnet: {path: null}`, want: errorList{missing("path")}},
		"the path may not leave the source":     {change: `jsonnet: {path: ../main.jsonnet}`, want: errorList{invalid("path")}},
		"targetNamespace must be a DNS label":   {change: `jsonnet: {targetNamespace: Shop}`, want: errorList{invalid("targetNamespace")}},
		"an argument needs a name":              {change: `jsonnet: {tla: [{value: a}]}`, want: errorList{missing("tla[0].name")}},
		"a variable needs a name":               {change: `jsonnet: {extVars: [{value: a}]}`, want: errorList{missing("extVars[0].name")}},
		"a library may not be an absolute path": {change: `jsonnet: {libs: [/lib]}`, want: errorList{invalid("libs[0]")}},
	})
}

func TestValidatePluginContent(t *testing.T) {
	runCases(t, `type: plugin, plugin: {env: [{name: TIER}]}`, "spec.content.plugin.", contentValidator(t), map[string]testCase{
		"the path may not leave the source":   {change: `plugin: {path: ..}`, want: errorList{invalid("path")}},
		"a variable's name may not contain =": {change: `plugin: {env: [{name: A=B}]}`, want: errorList{invalid("env[0].name")}},
		"a variable's name may not be empty":  {change: `plugin: {env: [{value: a}]}`, want: errorList{invalid("env[0].name")}},
		"a parameter needs a name":            {change: `plugin: {parameters: [{string: a}]}`, want: errorList{missing("parameters[0].name")}},
	})
}

func TestValidateKustomizeContent(t *testing.T) {
	runCases(t, `type: kustomize, kustomize: {path: app}`, "spec.content.kustomize.", contentValidator(t), map[string]testCase{
		"the path may not leave the source":   {change: `kustomize: {path: ..}`, want: errorList{invalid("path")}},
		"namespace must be a DNS label":       {change: `kustomize: {namespace: Shop}`, want: errorList{invalid("namespace")}},
		"targetNamespace must be a DNS label": {change: `kustomize: {targetNamespace: Shop}`, want: errorList{invalid("targetNamespace")}},
		"the two namespaces may be equal":     {change: `kustomize: {namespace: a, targetNamespace: a}`},
		"the two namespaces may not differ":   {change: `kustomize: {namespace: a, targetNamespace: b}`, want: errorList{invalid("namespace")}},
		"labelIncludeTemplates needs labelWithoutSelector": {
			change: `kustomize: {labelIncludeTemplates: true}`,
			want:   errorList{forbidden("labelIncludeTemplates")},
		},
		"both label options may be set":          {change: `kustomize: {labelIncludeTemplates: true, labelWithoutSelector: true}`},
		"each form of image is valid":            {change: `kustomize: {images: ['a:$B', 'a@sha256:b', a=b, 'a=b:1']}`},
		"an image needs more than a name":        {change: `kustomize: {images: [nginx]}`, want: errorList{invalid("images[0]")}},
		"a registry's port is not a tag":         {change: `kustomize: {images: ['host:5000/a']}`, want: errorList{invalid("images[0]")}},
		"a replica count may be a string":        {change: `kustomize: {replicas: [{name: a, count: "3"}]}`},
		"a replica count must be a number":       {change: `kustomize: {replicas: [{name: a, count: many}]}`, want: errorList{invalid("replicas[0].count")}},
		"a replica count may not be negative":    {change: `kustomize: {replicas: [{name: a, count: -1}]}`, want: errorList{invalid("replicas[0].count")}},
		"a replica count needs a name":           {change: `kustomize: {replicas: [{count: 1}]}`, want: errorList{missing("replicas[0].name")}},
		"a patch needs a text or a path":         {change: `kustomize: {patches: [{}]}`, want: errorList{invalid("patches[0]")}},
		"a patch may not have a text and a path": {change: `kustomize: {patches: [{patch: a, path: b}]}`, want: errorList{invalid("patches[0]")}},
		"a patch file may not leave the source":  {change: `kustomize: {patches: [{path: ../../a}]}`, want: errorList{invalid("patches[0].path")}},
		"the known patch options are valid":      {change: `kustomize: {patches: [{patch: a, options: {allowNameChange: true, allowKindChange: true}}]}`},
		"a patch option must be known": {
			change: `kustomize: {patches: [{patch: a, options: {force: true}}]}`,
			want:   errorList{unsupported("patches[0].options")},
		},
		"a component may not leave the source": {change: `kustomize: {components: [../b, ../../c]}`, want: errorList{invalid("components[1]")}},
		"a component may not be empty":         {change: `kustomize: {components: [""]}`, want: errorList{missing("components[0]")}},
	})
}

func TestValidateHelmContent(t *testing.T) {
	runCases(t, `type: helm, helm: {}`, "spec.content.helm.", contentValidator(t), map[string]testCase{
		"the path may not leave the source":      {change: `helm: {path: ../out}`, want: errorList{invalid("path")}},
		"releaseName must be a DNS subdomain":    {change: `helm: {releaseName: My_Shop}`, want: errorList{invalid("releaseName")}},
		"releaseName may have 53 characters":     {change: `helm: {releaseName: ` + letters(53) + `}`},
		"releaseName may not have 54 characters": {change: `helm: {releaseName: ` + letters(54) + `}`, want: errorList{tooLong("releaseName")}},
		"releaseNamespace must be a DNS label":   {change: `helm: {releaseNamespace: Shop}`, want: errorList{invalid("releaseNamespace")}},
		"dependencyMode may be resolve":          {change: `helm: {dependencyMode: resolve}`},
		"dependencyMode must be known":           {change: `helm: {dependencyMode: update}`, want: errorList{unsupported("dependencyMode")}},
	})
}

func TestValidateHelmValues(t *testing.T) {
	validate := inRelease(t, func(release *core.Release, values *core.HelmValues) {
		release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{Path: "charts/shop", Values: []core.HelmValues{*values}}}
	})
	const prefix = "spec.content.helm.values[0]."
	runCases(t, `type: inline, inline: {replicas: 2}`, prefix, validate, map[string]testCase{
		"the type is required":                   {change: `type: null`, want: errorList{missing("type")}},
		"the type must be known":                 {change: `type: url`, want: errorList{unsupported("type")}},
		"the field must match the type":          {change: `type: file`, want: errorList{missing("file"), forbidden("inline")}},
		"the field of another type is forbidden": {change: `set: {name: a}`, want: errorList{forbidden("set")}},
		"inline values must be an object":        {change: `inline: []`, want: errorList{wrongType("inline")}},
	})
	runCases(t, `type: configMap, configMap: {name: values}`, prefix, validate, map[string]testCase{
		"a ConfigMap needs a name":                     {change: `configMap: {name: null}`, want: errorList{missing("configMap.name")}},
		"a ConfigMap may name the Release's namespace": {change: `configMap: {namespace: team}`},
	})
	runCases(t, `type: secret, secret: {name: values, key: prod.yaml}`, prefix, validate, map[string]testCase{
		"a Secret may not be in another namespace": {change: `secret: {namespace: other}`, want: errorList{invalid("secret.namespace")}},
		"a Secret's key must be valid":             {change: `secret: {key: a/b}`, want: errorList{invalid("secret.key")}},
	})
	runCases(t, `type: file, file: {path: prod.yaml}`, prefix, validate, map[string]testCase{
		"a file needs a path":                           {change: `file: {path: null}`, want: errorList{missing("file.path")}},
		"a file may be outside the chart":               {change: `file: {path: '../../${ARGOCD_APP_NAME}/**/*.yaml'}`},
		"a file may not be outside the source":          {change: `file: {path: ../../../a.yaml}`, want: errorList{invalid("file.path")}},
		"a leading slash is the root of the source":     {change: `file: {path: /env.yaml}`},
		"a path from the root may not leave the source": {change: `file: {path: /../env.yaml}`, want: errorList{invalid("file.path")}},
		"a file's glob must be valid":                   {change: `file: {path: '[a'}`, want: errorList{invalid("file.path")}},
	})
	runCases(t, `type: gitRepository, gitRepository: {name: config, paths: [shop.yaml]}`, prefix, validate, map[string]testCase{
		"a repository needs a name":                     {change: `gitRepository: {name: null}`, want: errorList{missing("gitRepository.name")}},
		"a repository needs paths":                      {change: `gitRepository: {paths: null}`, want: errorList{missing("gitRepository.paths")}},
		"a repository's paths are relative to its root": {change: `gitRepository: {paths: [../a.yaml]}`, want: errorList{invalid("gitRepository.paths[0]")}},
		"a repository's ref is validated":               {change: `gitRepository: {ref: {commit: abc}}`, want: errorList{invalid("gitRepository.ref.commit")}},
	})
	runCases(t, `type: set, set: {name: tls.ca, fromFile: ../ca.pem}`, prefix, validate, map[string]testCase{
		"set needs a name":                                    {change: `set: {name: null}`, want: errorList{missing("set.name")}},
		"value and fromFile exclude each other":               {change: `set: {value: a}`, want: errorList{forbidden("set.value")}},
		"fromFile may not leave the source":                   {change: `set: {fromFile: ../../../a}`, want: errorList{invalid("set.fromFile")}},
		"with a repository, fromFile is required":             {change: `set: {fromFile: null, gitRepository: {name: a}}`, want: errorList{missing("set.fromFile")}},
		"with a repository, fromFile is relative to its root": {change: `set: {gitRepository: {name: a}}`, want: errorList{invalid("set.fromFile")}},
		"the repository of fromFile needs a name":             {change: `set: {fromFile: a, gitRepository: {}}`, want: errorList{missing("set.gitRepository.name")}},
	})
}
