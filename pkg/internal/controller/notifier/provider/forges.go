package provider

import (
	"net/http"
	"net/url"
	"strings"
)

// forge describes the commit status API of one product.
type forge struct {
	name, defaultAddress, apiPath string
	subgroups                     bool
	// authScheme precedes the token in the Authorization header.
	authScheme string
	// maxDescription is in characters.
	maxDescription int
	failedState    string
	errors         []knownError
	statusPath     func(commit) string
	payload        func(commitStatus) any
	// commitPath is set if the server responds to an unknown commit with the status 500, and gives no reason. Reading the commit tells
	// that apart from an outage.
	commitPath func(commit) string
	// isRepeat reports whether a failed response only means that the commit already has this state. It may be nil.
	isRepeat func(got response, state string) bool
}

type commitStatus struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
}

const unknownCommit = "the repository does not have this commit"

func repositoryStatusPath(c commit) string {
	return "/repos/" + c.repository + "/statuses/" + c.hash
}

var gitHub = forge{
	name: "GitHub", defaultAddress: "https://github.com", apiPath: "/api/v3", authScheme: "Bearer",
	maxDescription: 140, failedState: "failure", statusPath: repositoryStatusPath,
	payload: func(s commitStatus) any {
		return commitStatus{State: s.State, Context: withoutFourByteRunes(s.Context), Description: withoutFourByteRunes(s.Description)}
	},
	errors: []knownError{
		{http.StatusUnprocessableEntity, "maximum number of statuses", Rejected, "the commit has reached the limit of 1,000 statuses for this Release; push a new commit"},
		{http.StatusUnprocessableEntity, "No commit found", Rejected, unknownCommit},
		{http.StatusForbidden, "archived", Rejected, "the repository is archived"},
		{http.StatusForbidden, "", Misconfigured, "give the credential write access to the commit statuses of this repository"},
		{http.StatusNotFound, "", Misconfigured, "check the address, and that the credential has access to this repository"},
	},
}

// withoutFourByteRunes replaces the characters, such as most emoji, for which GitHub rejects a status.
func withoutFourByteRunes(s string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff {
			return '\ufffd'
		}
		return r
	}, s)
}

var gitLab = forge{
	name: "GitLab", defaultAddress: "https://gitlab.com", apiPath: "/api/v4", subgroups: true, authScheme: "Bearer",
	maxDescription: 255, failedState: "failed",
	statusPath: func(c commit) string { return "/projects/" + url.QueryEscape(c.repository) + "/statuses/" + c.hash },
	payload: func(s commitStatus) any {
		return struct {
			State       string `json:"state"`
			Name        string `json:"name"`
			Description string `json:"description"`
		}{s.State, s.Context, s.Description}
	},
	// GitLab updates a status that has not finished, and its state machine has no transition from a state to itself.
	isRepeat: func(got response, state string) bool {
		return got.status == http.StatusBadRequest && strings.Contains(got.body, "Cannot transition status") && strings.Contains(got.body, "from :"+state)
	},
	errors: []knownError{
		{http.StatusNotFound, "References for commit", Rejected, "the commit is not on any branch or tag"},
		{http.StatusNotFound, "Commit Not Found", Rejected, unknownCommit},
		{http.StatusBadRequest, "Cannot transition status", Rejected, "another program has changed a status with the same name"},
		{http.StatusConflict, "", Temporary, "another update of this commit's statuses is in progress"},
		{http.StatusForbidden, "", Misconfigured, "the token needs the scope api, and a role that may push to the commit's branch"},
		{http.StatusNotFound, "", Misconfigured, "check the address, and that the token has access to this project"},
	},
}

var gitea = forge{
	name: "Gitea", apiPath: "/api/v1", authScheme: "token",
	maxDescription: 255, failedState: "failure", statusPath: repositoryStatusPath,
	payload:    func(s commitStatus) any { return s },
	commitPath: func(c commit) string { return "/repos/" + c.repository + "/git/commits/" + c.hash },
	errors: []knownError{
		{http.StatusMovedPermanently, "", Misconfigured, "the repository or the server has moved; update the source's URL or the address"},
		{http.StatusForbidden, "", Misconfigured, "the token needs the scope write:repository, and its user needs write access to this repository"},
		{http.StatusNotFound, "", Misconfigured, "check the address, and that the token has access to this repository"},
	},
}
