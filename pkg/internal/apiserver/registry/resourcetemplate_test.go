package registry

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

const maxCountReached = "Forbidden: " + string(triggerevent.CauseMaxCount)

// newTriggerClient stores the Trigger "preview", which allows two ResourceTemplates, and the Trigger "empty", which has no spec.
func newTriggerClient(t *testing.T) client {
	c := newClient(t)
	seed(c, "triggers", &pullup.Trigger{ObjectMeta: storedMeta("empty")})
	seed(c, "triggers", &pullup.Trigger{ObjectMeta: storedMeta("preview"), Spec: pullup.TriggerSpec{
		ResourceName: "{{ .event.name }}", MaxCount: new(int32(2)), Schema: rawJSON(`{"properties": {"size": {"type": "number"}}}`),
	}})
	return c
}

// newTemplate returns a ResourceTemplate whose event has the given name and size. trigger may be empty.
func newTemplate(trigger, name, size string) *pullup.ResourceTemplate {
	template := &pullup.ResourceTemplate{ObjectMeta: storedMeta(name)}
	template.Spec.Data.Event = rawJSON(fmt.Sprintf(`{"name":%q,"size":%s}`, name, size))
	if trigger != "" {
		template.Spec.TriggerRef = &pullup.ObjectReference{APIVersion: pullup.SchemeGroupVersion.String(), Kind: "Trigger", Name: trigger}
	}
	return template
}

func TestCreatingAResourceTemplate(t *testing.T) {
	type templates = []*pullup.ResourceTemplate
	valid := newTemplate("preview", "pr", "1")
	for name, tc := range map[string]struct {
		existing templates
		template *pullup.ResourceTemplate
		want     string
	}{
		"an event that matches the Trigger is accepted": {nil, valid, ""},
		"a Trigger with no spec accepts any event":      {nil, newTemplate("empty", "pr", `"large"`), ""},
		"a template without a Trigger is not checked":   {nil, newTemplate("", "pr", `"large"`), ""},
		"the Trigger must exist":                        {nil, newTemplate("missing", "pr", "1"), invalid("spec.triggerRef.name", field.ErrorTypeNotFound)},
		"the event must match the schema":               {nil, newTemplate("preview", "pr", `"large"`), invalid("spec.data.event", field.ErrorTypeInvalid)},
		"the name must be the Trigger's resourceName": {
			nil, modified(valid, func(r *pullup.ResourceTemplate) { r.Name = "other" }), invalid("metadata.name", field.ErrorTypeInvalid),
		},
		"maxCount limits the number":        {templates{newTemplate("preview", "a", "1"), newTemplate("preview", "b", "1")}, valid, maxCountReached},
		"other Triggers do not count":       {templates{newTemplate("preview", "a", "1"), newTemplate("empty", "b", "1")}, valid, ""},
		"a duplicate does not count itself": {templates{newTemplate("preview", "a", "1"), valid}, valid, "AlreadyExists"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTriggerClient(t)
			for _, template := range tc.existing {
				seed(c, "resourcetemplates", template)
			}
			assert.Equal(t, tc.want, outcome(c.create("resourcetemplates", tc.template)))
		})
	}
}

func TestUpdatingAResourceTemplateOfATriggerAtItsMaxCount(t *testing.T) {
	preview := func(size string) *pullup.ResourceTemplate { return newTemplate("preview", "pr", size) }
	firedAgain := func(r *pullup.ResourceTemplate) { r.Annotations = map[string]string{pullup.AnnotationFiredAt: "later"} }
	invalidEvent, immutable := invalid("spec.data.event", field.ErrorTypeInvalid), invalid("spec.triggerRef.name", field.ErrorTypeInvalid)
	for name, tc := range map[string]struct {
		stored, body   *pullup.ResourceTemplate
		want, wantSize string
	}{
		"a new event is accepted":                      {preview("1"), preview("2"), "", "2"},
		"a new event must match the schema":            {preview("1"), preview(`"large"`), invalidEvent, "1"},
		"a stored event is not checked again":          {preview(`"large"`), preview(`"large"`), "", `"large"`},
		"an event that is fired again is checked":      {preview(`"large"`), modified(preview(`"large"`), firedAgain), invalidEvent, `"large"`},
		"a reformatted number keeps its stored form":   {preview("1.10"), preview("1.1"), "", "1.10"},
		"an event that is fired again is stored as is": {preview("1.10"), modified(preview("1.1"), firedAgain), "", "1.1"},
		"adding a triggerRef counts toward maxCount":   {newTemplate("", "pr", "1"), preview("1"), maxCountReached, "1"},
		"the Trigger cannot be changed":                {preview("1"), newTemplate("empty", "pr", "1"), immutable, "1"},
		"the Trigger cannot be removed":                {preview("1"), newTemplate("", "pr", "1"), immutable, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTriggerClient(t)
			for _, template := range []*pullup.ResourceTemplate{newTemplate("preview", "a", "1"), newTemplate("preview", "b", "1"), tc.stored} {
				seed(c, "resourcetemplates", template)
			}

			assert.Equal(t, tc.want, outcome(c.update("resourcetemplates", tc.body)))

			got := get[pullup.ResourceTemplate](c, "resourcetemplates", "pr")
			require.NotNil(t, got)
			assert.Equal(t, preview(tc.wantSize).Spec.Data, got.Spec.Data)
		})
	}
}

func TestConcurrentCreatesCannotExceedMaxCount(t *testing.T) {
	c := newTriggerClient(t)
	outcomes := make([]string, 5)
	var writers sync.WaitGroup
	for i := range outcomes {
		writers.Go(func() {
			outcomes[i] = outcome(c.create("resourcetemplates", newTemplate("preview", fmt.Sprint("pr-", i), "1")))
		})
	}
	writers.Wait()
	assert.ElementsMatch(t, []string{"", "", maxCountReached, maxCountReached, maxCountReached}, outcomes)
}
