// Package comment formats a diff as a comment for a pull request.
//
// The names, diffs and messages come from the pull request. They are always put in code spans or blocks that they cannot end, so
// that a branch cannot add links, mentions or a false summary to the comment.
package comment

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	// maxLength keeps a comment below GitHub's limit of 65,536 characters.
	maxLength = 60_000
	// maxNotesLength is the part of maxLength that the warnings and the hooks may each use.
	maxNotesLength = 10_000
)

var backticks = regexp.MustCompile("`+")

// Markdown returns the comment for a Release. subject names the version that was compared, and may be empty.
func Markdown(release, subject string, result *core.DiffResult) string {
	var page strings.Builder
	fmt.Fprintf(&page, "### Release %s", span(release))
	if subject != "" {
		fmt.Fprintf(&page, " with %s", span(subject))
	}
	if result.Incomplete {
		page.WriteString("\n\n> [!WARNING]\n> **This diff is incomplete.** A sync may make changes that it does not show. See the warnings.")
	}
	fmt.Fprintf(&page, "\n\n%s\n", summary(result))
	if result.Restricted {
		page.WriteString("\nThe render was restricted: it read no Secret, and could not use `lookup` or a plugin.\n")
	}

	var warnings, hooks []string
	for _, warning := range result.Warnings {
		warnings = append(warnings, "- "+span(warning)+"\n")
	}
	writeList(&page, "#### Warnings\n\n", warnings, maxNotesLength)
	for _, hook := range result.Hooks {
		hooks = append(hooks, fmt.Sprintf("| %s | %s | %s | %s | %s |\n", cell(hook.Phase), cell(hook.Name), cell(hook.Kind), cell(string(hook.Source)), cell(hook.Runs)))
	}
	writeList(&page, "#### Hooks\n\n| Phase | Hook | Kind | Source | Runs |\n|---|---|---|---|---|\n", hooks, maxNotesLength)
	room := maxLength - page.Len()
	writeList(&page, "#### Objects\n", objects(result.Objects, room), room)
	return page.String()
}

func summary(result *core.DiffResult) string {
	counts := map[string]int{}
	for _, object := range result.Objects {
		counts[string(object.Change)]++
	}
	switch {
	case len(result.Objects) > 0:
		return fmt.Sprintf("**%d to create, %d to update, %d to delete.**",
			counts[string(core.ChangeCreate)], counts[string(core.ChangeUpdate)], counts[string(core.ChangeDelete)])
	case result.NewRender:
		return "No object changes, but the render is new, and so starts a sync."
	case result.Incomplete:
		return "convoy could not tell whether anything would change."
	}
	return "No changes."
}

// objects names every object, and then adds as many diffs as there is room for.
func objects(diffs []core.ObjectDiff, room int) []string {
	titles, items := make([]string, len(diffs)), make([]string, len(diffs))
	for i, object := range diffs {
		name := terminal.Printable(manifest.Ref(object.ObjectReference).String())
		titles[i] = fmt.Sprintf("%s <code>%s</code>", object.Change, html.EscapeString(name))
		items[i] = "\n<p>" + titles[i] + " (the diff does not fit in this comment)</p>\n"
		room -= len(items[i])
	}
	for i, object := range diffs {
		var diff strings.Builder
		// Writing to a strings.Builder cannot fail.
		_, _ = terminal.NewEscapingWriter(&diff).Write([]byte(strings.TrimSuffix(object.Diff, "\n")))
		fence := fenceFor(diff.String(), 3)
		item := fmt.Sprintf("\n<details><summary>%s</summary>\n\n%sdiff\n%s\n%s\n\n</details>\n", titles[i], fence, diff.String(), fence)
		if extra := len(item) - len(items[i]); extra <= room {
			items[i], room = item, room-extra
		}
	}
	return items
}

// writeList writes the items that fit in room, and says how many do not.
func writeList(page *strings.Builder, heading string, items []string, room int) {
	if len(items) > 0 {
		page.WriteString("\n" + heading)
	}
	for i, item := range items {
		if room -= len(item); room < 0 {
			fmt.Fprintf(page, "\n%d more do not fit in this comment.\n", len(items)-i)
			return
		}
		page.WriteString(item)
	}
}

func fenceFor(text string, length int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

func span(text string) string {
	text = terminal.Printable(text)
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return fence + text + fence
}

// cell replaces the pipes, because they end a cell even inside a code span, and renderers disagree about how to escape them.
func cell(text string) string {
	return span(strings.ReplaceAll(text, "|", "¦"))
}
