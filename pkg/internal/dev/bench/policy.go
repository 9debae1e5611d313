package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	policyName = "everything"
	policyHook = "check"
)

// measurePolicy creates a policy with hooks over five times --fleet idle Releases, and fails if that starts a hook.
func measurePolicy(ctx context.Context, o *options) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		l := &largeInstallation{convoyDriver: driver, names: names("app", 5*o.fleet)}
		return l.runSteps(ctx, l.install, l.timePolicy, l.checkPolicyApplies)
	})
}

func (l *largeInstallation) timePolicy(ctx context.Context) error {
	log.Printf("Creating a policy after %s, and then waiting as long for any hook to start", settleDelay)
	if err := sleep(ctx, settleDelay); err != nil {
		return err
	}
	measured, err := meter(ctx, convoyTool, l.createPolicy)
	if err != nil {
		return err
	}
	if err := sleep(ctx, settleDelay); err != nil {
		return err
	}
	if err := l.addWrites(ctx, &measured); err != nil {
		return err
	}
	l.showBreakdown(measured, len(l.names))
	var releases core.ReleaseList
	if err := l.Client.List(ctx, &releases, client.InNamespace(namespace)); err != nil {
		return err
	}
	if err := checkNoHookStarted(measured.writes, releases.Items); err != nil {
		return err
	}
	l.addRow("From creating a policy until it counts %d Releases\t%s, %d writes, no hook started, peak memory %s, %.0f%% stolen",
		len(l.names), seconds(measured.duration), measured.allWrites(), mebibytes(measured.used.of(convoyTool).resident), 100*measured.stolen)
	return nil
}

// createPolicy returns when the policy's status counts all Releases.
func (l *largeInstallation) createPolicy(ctx context.Context) error {
	hooks := []core.LifecycleHookSpec{harness.Job(policyHook, "true")}
	policy := &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: policyName}, Spec: extensions.ReleasePolicySpec{
		NamespaceSelector: &metav1.LabelSelector{},
		Lifecycle:         core.ReleaseLifecycle{PreSync: hooks, PostSync: hooks, SyncFailed: hooks, PreDelete: hooks, PostDelete: hooks},
	}}
	if err := l.Client.Create(ctx, policy); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, harness.PollInterval, awaitTimeout, true, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, client.ObjectKey{Name: policyName}, policy)
		return int(policy.Status.SelectedReleases) == len(l.names), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the policy to count %d Releases: %w", len(l.names), err)
	}
	return nil
}

// checkNoHookStarted checks the writes since the policy was created, and the Releases. A run can be in a status without a workload.
func checkNoHookStarted(writes map[string]int, releases []core.Release) error {
	var errs []error
	for write, count := range writes {
		if resource := strings.Fields(write)[1]; resource == "jobs" || resource == "pods" || resource == "hookruns" {
			errs = append(errs, fmt.Errorf("the new policy has caused %d requests to %s", count, write))
		}
	}
	for i := range releases {
		release := &releases[i]
		hasRun := protocol.CurrentSync(release).Number != 1
		for run := range protocol.Runs(release) {
			hasRun = hasRun || run.Source == core.HookFromPolicy
		}
		if hasRun {
			return errors.Join(append(errs, fmt.Errorf("the new policy has started a sync or a hook of the Release %s", release.Name))...)
		}
	}
	return errors.Join(errs...)
}

// checkPolicyApplies checks that the next sync runs the policy's hook, because a policy without any effect starts no hook either.
func (l *largeInstallation) checkPolicyApplies(ctx context.Context) error {
	if _, err := l.Convoy.CoreV1alpha1().Releases(namespace).RequestSync(ctx, l.names[0], &core.SyncRequest{}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return l.jobs.created.await(ctx, hookKey(l.names[0], naming.LabelValue("policy/"+policyName+"/"+policyHook)))
}
