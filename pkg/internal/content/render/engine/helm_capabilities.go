package engine

import (
	"fmt"
	"regexp"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// capabilityMention matches a use of .Capabilities, with the part that follows if that part limits what the template reads.
var capabilityMention = regexp.MustCompile(`Capabilities(?:\.(HelmVersion|KubeVersion)|\.APIVersions\.Has\s+"([^"\\]+)")?`)

// capabilityUseOf searches a chart, its subcharts and its values for uses of .Capabilities. Helm's engine does not report what a
// template has read. The values and the chart's other files are searched too, because tpl can run them as templates.
func capabilityUseOf(c *chart.Chart, values any) (use revision.CapabilityUse) {
	search := func(text []byte) {
		for _, match := range capabilityMention.FindAllSubmatch(text, -1) {
			switch part, api := string(match[1]), string(match[2]); {
			case api != "":
				use.Add(revision.CapabilityUse{APIs: []string{api}})
			case part == "KubeVersion":
				use.KubeVersion = true
			case part == "":
				use.KubeVersion, use.AllAPIs = true, true
			}
		}
	}
	search(fmt.Append(nil, values))
	for _, file := range c.Templates {
		search(file.Data)
	}
	for _, file := range c.Files {
		if !strings.HasPrefix(file.Name, "crds/") && !strings.HasSuffix(file.Name, ".md") {
			search(file.Data)
		}
	}
	for _, subchart := range c.Dependencies() {
		use.Add(capabilityUseOf(subchart, nil))
	}
	return use
}
