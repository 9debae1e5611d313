package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

var (
	commitHash  = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)
	pathSegment = regexp.MustCompile(`^[\w.+-]+$`)
)

// publicAliases are the other hosts under which the public services serve Git.
var publicAliases = map[string]string{"github.com": "ssh.github.com,www.github.com", "gitlab.com": "altssh.gitlab.com,www.gitlab.com"}

// gitServer decides which sources belong to a server. A source's URL only ever selects a repository, and never the host of a request.
type gitServer struct {
	web *url.URL
	api string
	// aliases is nil if there are none, because an empty list would match every host.
	aliases   *address.Hosts
	subgroups bool
}

type commit struct {
	repository, hash string
}

func newGitServer(f forge, config StatusConfig) (gitServer, error) {
	raw := cmp.Or(config.Address, f.defaultAddress)
	if raw == "" {
		return gitServer{}, fmt.Errorf("the address of the %s server is required", f.name)
	}
	web, err := parseURL("the address of the "+f.name+" server", raw)
	if err != nil {
		return gitServer{}, err
	}
	if web.User != nil || web.RawQuery != "" || web.Fragment != "" {
		return gitServer{}, errors.New("the address of a Git server must not have a user name, a query or a fragment")
	}
	web = &url.URL{Scheme: web.Scheme, Host: strings.ToLower(web.Host), Path: strings.TrimSuffix(strings.TrimRight(web.Path, "/"), f.apiPath)}
	server := gitServer{web: web, api: web.String() + f.apiPath, subgroups: f.subgroups}
	// GitHub's own servers have a separate host for the API.
	if host := strings.TrimPrefix(web.Hostname(), "api."); f.name == gitHub.name && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")) {
		server.web, server.api = &url.URL{Scheme: "https", Host: host}, "https://api."+host
	}
	aliases := new(address.Hosts)
	if err := aliases.Set(strings.Join(config.SourceHosts, ",") + "," + publicAliases[server.web.Host]); err != nil {
		return gitServer{}, err
	}
	if aliases.String() != "" {
		server.aliases = aliases
	}
	return server, nil
}

// commitsOf returns each commit of the sources that is on this server, once.
func (s gitServer) commitsOf(sources []notification.Source) []commit {
	var commits []commit
	for _, source := range sources {
		if source.Kind != string(upstream.GitRepository) || !commitHash.MatchString(source.Revision) {
			continue
		}
		if found := (commit{s.repositoryOf(source.URL), source.Revision}); found.repository != "" && !slices.Contains(commits, found) {
			commits = append(commits, found)
		}
	}
	return commits
}

// repositoryOf returns a path such as owner/name, or "" if the URL is not that of a repository on this server.
func (s gitServer) repositoryOf(sourceURL string) string {
	source, err := address.Parse(sourceURL)
	if err != nil {
		return ""
	}
	belongs, path := strings.EqualFold(source.Hostname(), s.web.Hostname()), source.Path
	// SSH has a port of its own, and its paths do not have the prefix of the web server.
	if source.Scheme != "ssh" {
		var underPrefix bool
		path, underPrefix = strings.CutPrefix(path, s.web.Path+"/")
		belongs = belongs && underPrefix && (source.Port() == s.web.Port() || address.Port(source) == address.Port(s.web))
	}
	if !belongs && (s.aliases == nil || s.aliases.Check(source) != nil) {
		return ""
	}
	path = strings.TrimSuffix(strings.Trim(path, "/"), ".git")
	segments := strings.Split(path, "/")
	invalid := func(segment string) bool {
		return !pathSegment.MatchString(segment) || strings.Trim(segment, ".") == ""
	}
	if len(segments) < 2 || len(segments) > 2 && !s.subgroups || slices.ContainsFunc(segments, invalid) {
		return ""
	}
	return path
}
