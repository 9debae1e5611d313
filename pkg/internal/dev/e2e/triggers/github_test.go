package triggers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALateEventFromGitHubDoesNotUndoANewerOne(t *testing.T) {
	a := newApp(t)
	a.apply(resource("Trigger", "set", "{resourceName: 'pr-{{ .event.number }}', "+configMapPatch+"}"),
		resource("GitHubWebhook", "hook", "{"+secretToken+", repositories: [{name: example/"+a.Namespace+`, pullRequest: {}}],
			triggers: [{name: set, transform: {number: '{{ .event.number }}', value: '{{ .event.pull_request.head.sha }}'}}]}`))
	send := func(action string, number, second int, commit string) string {
		payload := a.pullRequest(action, number, commit)
		payload["pull_request"].(object)["updated_at"] = fmt.Sprintf("2026-01-01T00:00:%02dZ", second)
		return a.deliver("pull_request", payload, secret)
	}

	require.Equal(t, "200, Created pr-1", send("opened", 1, 1, "a"))
	require.Equal(t, "200, Updated pr-1", send("synchronize", 1, 3, "c"))
	require.Equal(t, "200, Outdated pr-1", send("synchronize", 1, 2, "b"))
	a.awaitValue("pr-1", "c")

	require.Equal(t, "200, Deleted pr-1", send("closed", 1, 5, "d"))
	require.Equal(t, "200, Outdated pr-1", send("synchronize", 1, 4, "d"))
	require.Equal(t, "200, NotExist pr-2", send("closed", 2, 2, "a"))
	require.Equal(t, "200, Outdated pr-2", send("opened", 2, 1, "a"))
	assert.Empty(t, a.templateNames())

	require.Equal(t, "200, Created pr-1", send("reopened", 1, 6, "d"))
	require.Equal(t, "200, Outdated pr-1", send("closed", 1, 5, "d"))
	a.awaitValue("pr-1", "d")
}

// This test is not parallel, because it would slow down the requests of the other tests.
func TestAPushOfGitHubsMaximumSizeIsAccepted(t *testing.T) {
	a := newSerialApp(t)
	patches := "patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: '{{ .event.head_commit.id }}'}}}]"
	a.apply(resource("Trigger", "whole", "{resourceName: whole, "+patches+"}"), resource("Trigger", "part", "{resourceName: part, "+configMapPatch+"}"),
		resource("GitHubWebhook", "hook", "{"+secretToken+", repositories: [{name: example/"+a.Namespace+`, push: {}}],
			triggers: [{name: whole}, {name: part, transform: {value: '{{ len .event.commits }}'}}]}`))
	commit := object{"id": "abc", "added": slices.Repeat([]string{strings.Repeat("x", 997)}, 2000)}
	push := object{"ref": "refs/heads/main", "repository": a.repository(), "head_commit": commit, "commits": slices.Repeat([]object{commit}, 11)}

	require.Equal(t, "200, Created whole, Created part", a.deliver("push", push, secret))
	a.awaitValue("whole", "abc")
	a.awaitValue("part", "11")
	assert.NotEmpty(t, a.MustKubectl("get", "githubwebhook", "hook", "--output=jsonpath={.status.deliveries[0].push}"))
}
