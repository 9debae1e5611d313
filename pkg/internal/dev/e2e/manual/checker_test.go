package manual

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// wholeRelease is the Release that a fragment of YAML is merged into. Its content has no block that would conflict with another content type.
const wholeRelease = `{"apiVersion": "core.convoy.kumodo.io/v1alpha1", "kind": "Release", "metadata": {"name": "example"}, "spec": {
	"clusterRef": {"name": "local"}, "source": {"type": "gitRepository", "gitRepository": {"name": "files"}}, "content": {"type": "auto"}}}`

// checker checks examples by the rules in docs/testing.md.
type checker struct {
	*harness.App
	// empty is a namespace without objects, so that no existing object can supply a field that an example leaves out.
	empty *harness.App
}

func newChecker(t *testing.T) checker {
	t.Parallel()
	a := sandbox.NewApp(t)
	a.Create(manualRelease(a))
	empty := *a
	empty.Namespace += "-empty"
	require.NoError(t, a.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: empty.Namespace}}))
	return checker{a, &empty}
}

// example checks YAML as its note says: no note for complete objects, "values" for the values of convoy's chart, or a path in a Release.
func (c checker) example(note, text string) error {
	documents, err := documentsOf(strings.ReplaceAll(text, "$GIT_URL", c.GitURL))
	for _, document := range documents {
		switch place := strings.Split(note, "."); {
		case note == "":
			err = errors.Join(err, c.object(document))
		case note == "values":
			_, renderErr := c.render(filesIn(c.T, "artifacts/chart"), document)
			err = errors.Join(err, renderErr)
		case place[0] == "Release":
			err = errors.Join(err, c.fragment(place[1:], document))
		default:
			return fmt.Errorf("there is no rule for the note %q", note)
		}
	}
	return err
}

// documentsOf returns each document as JSON.
func documentsOf(text string) (documents [][]byte, err error) {
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
	if len(documents) == 0 {
		return nil, errors.New("it is empty")
	}
	return documents, nil
}

func (c checker) fragment(place []string, document []byte) error {
	for _, field := range slices.Backward(place) {
		document = fmt.Appendf(nil, "{%q: %s}", field, document)
	}
	whole, err := jsonpatch.MergePatch([]byte(wholeRelease), document)
	if err != nil {
		return err
	}
	return c.apply(string(whole))
}

// object applies a complete object as a dry run. If its kind cannot be applied, it passes the object to the subresource or command that reads it.
func (c checker) object(document []byte) error {
	var head metav1.TypeMeta
	if json.Unmarshal(document, &head) != nil || head.Kind == "" {
		return errors.New("it has no kind, and no note that says where it goes")
	}
	switch head.Kind {
	case "SyncRequest":
		path := fmt.Sprintf("/apis/%s/namespaces/%s/releases/%s/sync", core.SchemeGroupVersion, c.Namespace, c.Name)
		return withOutput(c.KubectlWithInput(string(document), "create", "--raw="+path+"?dryRun=All&fieldValidation=Strict", "--filename=-"))
	case "ConfigManagementPlugin":
		_, err := plugin.Parse(document)
		return err
	case "EncryptionConfiguration":
		return yaml.UnmarshalStrict(document, &apiserverv1.EncryptionConfiguration{})
	}
	return c.apply(string(document))
}

func (c checker) apply(objects string) error {
	return withOutput(c.empty.KubectlWithInput(objects, "apply", "--server-side", "--dry-run=server", "--validate=strict", "--filename=-"))
}

func withOutput(output string, err error) error {
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// chart applies the objects that a chart renders with its default values.
func (c checker) chart(files map[string]string) error {
	objects, err := c.render(files, []byte("{}"))
	if err != nil {
		return err
	}
	return c.apply(objects)
}

// render has convoy render a chart, which checks the values against the chart's schema, and returns the objects.
func (c checker) render(files map[string]string, values []byte) (string, error) {
	a, placed := c.Named("chart-"+rand.String(5)), harness.Files{}
	for name, text := range files {
		placed[a.Name+"/"+name] = text
	}
	a.Commit(placed)
	release := manualRelease(a)
	release.Spec.TargetNamespace = c.empty.Namespace
	release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{
		Path: a.Name, Values: []core.HelmValues{
			{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: values}},
			// The sandbox does not have the StorageClasses that the examples for convoy's chart name.
			{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: []byte(`{"checkCluster": false}`)}},
		},
	}}
	a.Create(release)
	objects, err := a.Kubectl("convoy", "release", "preview", a.Name)
	// The mask that replaces a Secret's data is not valid base64.
	return strings.ReplaceAll(objects, "'***'", "bWFza2Vk"), withOutput(objects, err)
}

func manualRelease(a *harness.App) *core.Release {
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	return release
}
