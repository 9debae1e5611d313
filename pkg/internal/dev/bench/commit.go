package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// sharedValues is the values file that all Releases of the scenario commit use. Each also has a file of its own.
const sharedValues = "values/all.yaml"

func valuesOf(release string) string {
	return "values/" + release + ".yaml"
}

// measureCommits times a commit that changes one of five times --fleet Releases, and then a commit that changes all of them.
func measureCommits(ctx context.Context, o *options) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		all := names("app", 5*o.fleet)
		errs := []error{e.writeFile(sharedValues, "{}\n")}
		for _, name := range all {
			errs = append(errs, e.writeFile(valuesOf(name), "{}\n"))
		}
		if err := errors.Join(errors.Join(errs...), e.commit("Add the values")); err != nil {
			return err
		}
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		l := &largeInstallation{convoyDriver: driver, names: all}
		return l.runSteps(ctx, l.installWithValues, l.changeOne, l.changeAll)
	})
}

func (l *largeInstallation) installWithValues(ctx context.Context) error {
	t := l.tool()
	t.start = func(ctx context.Context, name string) error {
		files := &core.GitValues{GitSource: core.GitSource{Reference: core.Reference{Name: harness.RepositoryName}}, Paths: []string{valuesOf(name), sharedValues}}
		chart := core.HelmContent{Path: appChart, Values: []core.HelmValues{{Type: core.ValuesGitRepository, GitRepository: files}}}
		return l.Client.Create(ctx, newRelease(namespace, name, chart))
	}
	_, err := l.installFleet(ctx, t, l.names)
	return err
}

// changed returns the Release that the first commit changes.
func (l *largeInstallation) changed() string {
	return l.names[len(l.names)/2]
}

func (l *largeInstallation) changeOne(ctx context.Context) error {
	return l.timeCommit(ctx, "1", valuesOf(l.changed()), func(ctx context.Context) error {
		return l.synced.await(ctx, syncKey(l.changed(), 2))
	})
}

func (l *largeInstallation) changeAll(ctx context.Context) error {
	return l.timeCommit(ctx, "all", sharedValues, func(ctx context.Context) error {
		for _, name := range l.names {
			number := int64(2)
			if name == l.changed() {
				number++
			}
			if err := l.synced.await(ctx, syncKey(name, number)); err != nil {
				return err
			}
		}
		return nil
	})
}

// timeCommit commits a new greeting to a values file, and measures from the request for a poll until await returns.
func (l *largeInstallation) timeCommit(ctx context.Context, share, file string, await func(context.Context) error) error {
	log.Printf("A commit that changes %s of the Releases", share)
	if err := errors.Join(l.writeFile(file, "greeting: hello to "+share+"\n"), l.commit("Change "+file), sleep(ctx, upgradeDelay)); err != nil {
		return err
	}
	measured, err := l.measure(ctx, convoyTool, len(l.names), func(ctx context.Context) error {
		gitRepository := &source.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.RepositoryName}}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, core.AnnotationReconcileRequestedAt, file)
		if err := l.Client.Patch(ctx, gitRepository, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
		return await(ctx)
	})
	l.addRow("A commit that changes %s of %d Releases\t%s, %d writes, %.0f%% stolen", share, len(l.names), seconds(measured.duration), measured.allWrites(), 100*measured.stolen)
	return err
}
