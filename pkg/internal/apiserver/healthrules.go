package apiserver

import (
	"context"
	"encoding/json"
	"errors"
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

const defaultRuleSet = "convoy-default"

// installDefaultHealthRules adds a post-start hook that applies the rules in a file to the default GlobalHealthRuleSet.
func installDefaultHealthRules(server *genericserver.GenericAPIServer, file string) error {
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
		// Retry in the background. An admission webhook on the host cluster may reject the write, and that must not prevent the
		// API server from becoming ready.
		go func() {
			_ = wait.PollUntilContextCancel(ctx, 5*time.Second, true, func(ctx context.Context) (bool, error) { return apply(ctx), nil })
		}()
		return nil
	})
}

// readDefaultRuleSet reads and validates the spec in a file, and returns the default GlobalHealthRuleSet with that spec as JSON.
func readDefaultRuleSet(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	set := extensions.GlobalHealthRuleSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensions.SchemeGroupVersion.String(), Kind: "GlobalHealthRuleSet"},
		ObjectMeta: metav1.ObjectMeta{Name: defaultRuleSet, Labels: map[string]string{extensions.LabelDefault: "true"}},
	}
	if err := yaml.UnmarshalStrict(content, &set.Spec); err != nil {
		return nil, errors.New(rewriteTypeErrors(err.Error()))
	}
	if err := validation.ValidateHealthRules(&set.Spec).ToAggregate(); err != nil {
		return nil, err
	}
	return json.Marshal(set)
}
