// Package address reads the URLs of sources, and says which hosts they may name. The API server and the controllers must agree on both.
package address

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// scpLike matches user@host:path. As in Git, a slash before the first colon makes it a local path.
var scpLike = regexp.MustCompile(`^(?:([^@/:\s]+)@)?(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9][A-Za-z0-9._-]*):([^@]+)$`)

// errInvalid stands for the parser's errors, which quote the URL, password and all.
var errInvalid = errors.New("the URL is not valid")

var defaultPorts = map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22"}

// Parse reads a URL that names a host. Git's user@host:path comes back with the scheme ssh, and its path as it was written.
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

// Port returns a URL's port, or that of its scheme.
func Port(of *url.URL) string {
	return cmp.Or(of.Port(), defaultPorts[of.Scheme])
}

// HasPassword reports whether a URL holds a password.
func HasPassword(text string) bool {
	parsed, err := Parse(text)
	if err != nil {
		return false
	}
	password, _ := parsed.User.Password()
	return password != ""
}

// Public returns a URL without the parts that may hold credentials.
func Public(text string) string {
	parsed, err := Parse(text)
	if err != nil {
		return ""
	}
	if !strings.Contains(text, "://") {
		return text
	}
	public := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawPath: parsed.RawPath}
	if parsed.Scheme == "ssh" && parsed.User != nil {
		public.User = url.User(parsed.User.Username())
	}
	return public.String()
}
