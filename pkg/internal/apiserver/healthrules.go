package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

const (
	defaultRuleSet = "convoy-default"
	labelDefault   = "convoy.kumodo.io/default"
)

// seedHealthRules has the server, once it runs, make the default GlobalHealthRuleSet match a file.
func seedHealthRules(server *genericserver.GenericAPIServer, file string) error {
	if file == "" {
		return nil
	}
	set, err := readDefaultRuleSet(file)
	if err != nil {
		return fmt.Errorf("reading the default health rules in %s: %w", file, err)
	}
	client, err := clientset.NewForConfig(server.LoopbackClientConfig)
	if err != nil {
		return err
	}
	apply := func(ctx context.Context) bool {
		_, err := client.ExtensionsV1alpha1().GlobalHealthRuleSets().Patch(ctx, defaultRuleSet, types.ApplyPatchType, set,
			metav1.PatchOptions{FieldManager: "convoy-apiserver", Force: ptr.To(true)})
		if err != nil {
			klog.ErrorS(err, "Could not store the default health rules; will try again")
		}
		return err == nil
	}
	return server.AddPostStartHook("default-health-rules", func(ctx genericserver.PostStartHookContext) error {
		// A webhook of the host may refuse the write, and that must not keep the whole API from becoming ready.
		go func() {
			_ = wait.PollUntilContextCancel(ctx, 5*time.Second, true, func(ctx context.Context) (bool, error) { return apply(ctx), nil })
		}()
		return nil
	})
}

// readDefaultRuleSet returns, as JSON, the set whose spec is in a file.
func readDefaultRuleSet(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	set := extensions.GlobalHealthRuleSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensions.SchemeGroupVersion.String(), Kind: "GlobalHealthRuleSet"},
		ObjectMeta: metav1.ObjectMeta{Name: defaultRuleSet, Labels: map[string]string{labelDefault: "true"}},
	}
	if err := yaml.UnmarshalStrict(content, &set.Spec); err != nil {
		return nil, err
	}
	if err := validation.ValidateHealthRules(&set.Spec).ToAggregate(); err != nil {
		return nil, err
	}
	return json.Marshal(set)
}
