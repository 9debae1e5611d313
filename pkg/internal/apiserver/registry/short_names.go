package registry

// shortNames contains the short name of each resource. Other projects also have resources named clusters, gitrepositories,
// releases and triggers, and kubectl silently picks one of them. The prefix keeps these names from being ambiguous too.
var shortNames = map[string][]string{
	"releases":             {"cvrel"},
	"releaserevisions":     {"cvrev"},
	"hookruns":             {"cvrun"},
	"fleets":               {"cvfleet"},
	"fleetrevisions":       {"cvfleetrev"},
	"clusters":             {"cvcluster"},
	"gitrepositories":      {"cvgit"},
	"helmregistries":       {"cvhelm"},
	"ociregistries":        {"cvoci"},
	"healthrulesets":       {"cvhealth"},
	"globalhealthrulesets": {"cvglobalhealth"},
	"releasepolicies":      {"cvpolicy"},
	"notifiers":            {"cvnotifier"},
	"globalnotifiers":      {"cvglobalnotifier"},
	"triggers":             {"cvtrigger"},
	"resourcetemplates":    {"cvtemplate"},
	"httpwebhooks":         {"cvhttp"},
	"githubwebhooks":       {"cvgithub"},
}

// ShortNames returns the names that kubectl accepts instead of the resource's name.
func (r mainREST) ShortNames() []string { return shortNames[r.DefaultQualifiedResource.Resource] }
