package web

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

// request is one load of a page, a log or an action.
type request struct {
	*Session
	ctx context.Context
	// path is relative to the server's base path.
	path  string
	query url.Values
	// key is the Release or the Fleet in the path, if there is one.
	key types.NamespacedName
	// client is for the namespace in the path. Its warnings are shown on the page.
	client   *cli.Client
	warnings strings.Builder
	// listener is nil for the first version of a page, which leaves out whatever is slow to read.
	listener *listener
}

func (s *server) newRequest(ctx context.Context, from *http.Request) *request {
	r := &request{
		Session: s.sessionOf(from), ctx: ctx, path: strings.TrimPrefix(from.URL.EscapedPath(), "/"), query: from.URL.Query(),
		key: types.NamespacedName{Namespace: from.PathValue("namespace"), Name: from.PathValue("name")},
	}
	r.client = r.clientFor(r.key.Namespace, io.Discard, &r.warnings)
	return r
}

func (r *request) isFirstVersion() bool {
	return r.listener == nil
}

// number returns a parameter of the query, or 0 if it is not a positive number.
func (r *request) number(name string) int64 {
	number, _ := strconv.ParseInt(r.query.Get(name), 10, 64)
	return max(number, 0)
}

// linkWith returns the URL of this page with one parameter changed. It leads to the first page of a list, unless the parameter
// is the page.
func (r *request) linkWith(name, value string) string {
	query := maps.Clone(r.query)
	query.Del("page")
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix("./"+r.path+"?"+query.Encode(), "?")
}

// link returns a path with a query. The parameters are pairs of a name and a value, and are left out if the value is empty.
func link(path string, parameters ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func releasePath(namespace, name string) string {
	return "releases/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

func fleetPath(namespace, name string) string {
	return "fleets/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

// scope returns the namespace in which to list a resource, or an empty string if the user may list it in all namespaces.
func (r *request) scope(resource string) string {
	if !r.isDenied(permission{Verb: "list", Group: core.GroupName, Resource: resource}) {
		return ""
	}
	return cmp.Or(r.key.Namespace, r.query.Get("namespace"), r.Client.Namespace)
}

// watchReleases makes the page load again when its Release changes or, for a page without one, when any Release changes.
func (r *request) watchReleases() *watchedList[*core.Release] {
	namespace := r.scope("releases")
	list := watchOf(r.Session, r.releases, namespace, r.Client.Convoy.Releases(namespace))
	list.subscribe(r.listener, r.key)
	return list
}

// watchFleets is like watchReleases.
func (r *request) watchFleets() *watchedList[*core.Fleet] {
	namespace := r.scope("fleets")
	list := watchOf(r.Session, r.fleets, namespace, r.Client.Convoy.Fleets(namespace))
	list.subscribe(r.listener, r.key)
	return list
}

// pagination describes which part of a long list a page shows. Every list is split, so that no page is too large for a browser.
type pagination struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the items of the page in the query. A page past the end is the last page, because a list can shrink.
func paginate[T any](r *request, items []T, size int) ([]T, pagination) {
	pages := max((len(items)+size-1)/size, 1)
	page := int(min(max(r.number("page"), 1), int64(pages)))
	result := pagination{First: (page-1)*size + 1, Last: min(page*size, len(items)), Total: len(items)}
	if page > 1 {
		result.Previous = r.linkWith("page", strconv.Itoa(page-1))
	}
	if page < pages {
		result.Next = r.linkWith("page", strconv.Itoa(page+1))
	}
	return items[result.First-1 : result.Last], result
}

// matchesSearch reports whether each word of a search is a part of one of the fields, in any case.
func matchesSearch(search string, fields ...string) bool {
	if search == "" {
		return true
	}
	all := strings.ToLower(strings.Join(fields, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(all, word) })
}
