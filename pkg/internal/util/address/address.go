// Package address parses the URLs of sources, and checks their hosts against the list of allowed hosts. The API server and the
// controllers share this package, because they must agree on how a URL is parsed and on which hosts are allowed.
package address

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// scpLike matches Git's short form, user@host:path. As in Git, text with a slash before the first colon is a local path, and
// does not match.
var scpLike = regexp.MustCompile(`^(?:([^@/:\s]+)@)?(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9][A-Za-z0-9._-]*):([^@]+)$`)

// errInvalid replaces the errors of url.Parse, which quote the whole URL, including its password.
var errInvalid = errors.New("the URL is not valid")

var defaultPorts = map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22"}

// Parse parses a URL, which must have a host. For Git's short form, user@host:path, the result has the scheme ssh and the path
// exactly as it was written.
func Parse(text string) (*url.URL, error) {
	if parts := scpLike.FindStringSubmatch(text); parts != nil && !strings.Contains(text, "://") {
		parsed := &url.URL{Scheme: "ssh", Host: parts[2], Path: parts[3]}
		if parts[1] != "" {
			parsed.User = url.User(parts[1])
		}
		return parsed, nil
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return nil, errInvalid
	}
	return parsed, nil
}

// Port returns the port of a URL, or the default port of its scheme if the URL has no port.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), defaultPorts[u.Scheme])
}

// HasPassword reports whether a URL contains a password.
func HasPassword(text string) bool {
	parsed, err := Parse(text)
	if err != nil {
		return false
	}
	password, _ := parsed.User.Password()
	return password != ""
}

// WithoutCredentials returns a URL without the parts that may contain credentials: the user information, the query and the fragment. An SSH
// user name is kept. The result is empty if the URL is not valid.
func WithoutCredentials(text string) string {
	parsed, err := Parse(text)
	if err != nil {
		return ""
	}
	if !strings.Contains(text, "://") {
		return text
	}
	stripped := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawPath: parsed.RawPath}
	if parsed.Scheme == "ssh" && parsed.User != nil {
		stripped.User = url.User(parsed.User.Username())
	}
	return stripped.String()
}
