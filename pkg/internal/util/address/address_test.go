package address

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for name, test := range map[string]struct{ text, host, path, withoutCredentials string }{
		"the password, query and fragment are removed": {"https://ann:secret@example.com/a?secret#secret", "example.com", "/a", "https://example.com/a"},
		"a token in place of the user name is removed": {"https://secret@example.com/a", "example.com", "/a", "https://example.com/a"},
		"an SSH user name is kept":                     {"ssh://git:secret@example.com:2222/a", "example.com", "/a", "ssh://git@example.com:2222/a"},
		"Git's short form keeps its path":              {"git@example.com:team/a.git", "example.com", "team/a.git", "git@example.com:team/a.git"},
		"the short form may omit the user":             {"example.com:/srv/a", "example.com", "/srv/a", "example.com:/srv/a"},
		"the short form may have an IPv6 address":      {"git@[::1]:a", "::1", "a", "git@[::1]:a"},
		"a password is not mistaken for a path":        {text: "ann:secret@example.com/a"},
		"a local path is invalid":                      {text: "./a:b"},
		"a file URL is invalid":                        {text: "file:///srv/a"},
		"an SSH option is not mistaken for a host":     {text: "-oProxyCommand=x:a"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.withoutCredentials, WithoutCredentials(test.text))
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
