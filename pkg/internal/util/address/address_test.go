package address

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for name, test := range map[string]struct{ text, host, path, public string }{
		"a password is not public":        {"https://ann:secret@example.com/a?secret#secret", "example.com", "/a", "https://example.com/a"},
		"nor is a token in place of one":  {"https://secret@example.com/a", "example.com", "/a", "https://example.com/a"},
		"an SSH user is":                  {"ssh://git:secret@example.com:2222/a", "example.com", "/a", "ssh://git@example.com:2222/a"},
		"Git's short form keeps its path": {"git@example.com:team/a.git", "example.com", "team/a.git", "git@example.com:team/a.git"},
		"it needs no user":                {"example.com:/srv/a", "example.com", "/srv/a", "example.com:/srv/a"},
		"it may name an IPv6 address":     {"git@[::1]:a", "::1", "a", "git@[::1]:a"},
		"a password is no path":           {text: "ann:secret@example.com/a"},
		"a local path is no address":      {text: "./a:b"},
		"nor is a file URL":               {text: "file:///srv/a"},
		"an option is no host":            {text: "-oProxyCommand=x:a"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.public, Public(test.text))
			parsed, err := Parse(test.text)
			if test.host == "" {
				require.ErrorIs(t, err, errInvalid)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, []string{test.host, test.path}, []string{parsed.Hostname(), parsed.Path})
		})
	}
}

func TestHosts(t *testing.T) {
	var hosts Hosts
	require.NoError(t, hosts.Set("Git.example.com, *.example.org"))
	require.NoError(t, hosts.Set("example.net:443"))
	for text, want := range map[string]bool{
		"https://git.example.com:8443/a":       true,
		"git@GIT.example.com.:a":               true,
		"oci://a.b.example.org":                true,
		"https://example.net":                  true,
		"http://example.net":                   false,
		"https://example.org":                  false,
		"https://badexample.org":               false,
		"https://git.example.com.example.edu":  false,
		"https://git.example.com@example.edu/": false,
	} {
		parsed, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, hosts.Check(parsed) == nil, text)
	}
	for _, pattern := range []string{"https://example.com", "example.com/team", "*", "a.*.com"} {
		require.Error(t, hosts.Set(pattern), pattern)
	}
}
