package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These are test case 2 of RFC 4231 and of RFC 2202.
const (
	exampleSecret = "Jefe"
	exampleBody   = "what do ya want for nothing?"
	exampleSHA256 = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	exampleSHA1   = "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79"
)

// callWith returns a call. headers contains alternating names and values.
func callWith(query string, headers ...string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/?"+query, nil)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return request
}

func TestEachSenderProvesTheSecret(t *testing.T) {
	for name, test := range map[string]struct {
		call     *http.Request
		isSigned bool
	}{
		"GitHub":                  {callWith("", "X-Hub-Signature", "sha1="+exampleSHA1, "X-Hub-Signature-256", "sha256="+exampleSHA256), true},
		"Gitea":                   {callWith("", "X-Gitea-Signature", exampleSHA256), true},
		"Bitbucket":               {callWith("", "X-Hub-Signature", "sha256="+exampleSHA256), true},
		"CI":                      {callWith("", "X-Signature", "sha256="+exampleSHA256), true},
		"CI, in upper case":       {callWith("", "X-Signature", strings.ToUpper(exampleSHA256)), true},
		"Nexus":                   {callWith("", "X-Nexus-Webhook-Signature", exampleSHA1), true},
		"Artifactory, signed":     {callWith("", "X-JFrog-Event-Auth", exampleSHA256), true},
		"behind a proxy's login":  {callWith("", "Authorization", "Bearer other", "X-Signature", exampleSHA256), true},
		"Artifactory, with token": {callWith("", "X-JFrog-Event-Auth", exampleSecret), false},
		"GitLab":                  {callWith("", "X-Gitlab-Token", exampleSecret), false},
		"Harbor":                  {callWith("", "Authorization", exampleSecret), false},
		"a bearer token":          {callWith("", "Authorization", "bearer "+exampleSecret), false},
		"Azure DevOps":            {callWith("", "Authorization", "Basic YTpKZWZl"), false},
		"Docker Hub":              {callWith("token=" + exampleSecret), false},
	} {
		assert.True(t, provesSecret(test.call, []byte(exampleBody), []byte(exampleSecret)), name)
		assert.False(t, provesSecret(test.call, []byte(exampleBody), []byte("Jef")), "%s, with another secret", name)
		assert.Equal(t, !test.isSigned, provesSecret(test.call, []byte("changed"), []byte(exampleSecret)), "%s, with another body", name)
	}
}

func TestGiteaSignsTheFieldOfAForm(t *testing.T) {
	call, form := callWith("", "X-Gitea-Signature", exampleSHA256), "payload="+url.QueryEscape(exampleBody)
	assert.True(t, provesSecret(call, []byte(form), []byte(exampleSecret)))
	assert.False(t, provesSecret(call, []byte(form+"+more"), []byte(exampleSecret)))
	assert.False(t, provesSecret(call, []byte(form), []byte("other")))
}

func TestCallsThatProveNothing(t *testing.T) {
	ofEmptyKey := hmac.New(sha256.New, nil)
	ofEmptyKey.Write([]byte(exampleBody))
	for name, test := range map[string]struct {
		call   *http.Request
		secret string
	}{
		"no proof":                        {callWith(""), exampleSecret},
		"an empty signature":              {callWith("", "X-Signature", "sha256="), exampleSecret},
		"a part of the signature":         {callWith("", "X-Signature", exampleSHA256[:32]), exampleSecret},
		"text after the signature":        {callWith("", "X-Signature", exampleSHA256+"zz"), exampleSecret},
		"only GitHub's old signature":     {callWith("", "X-Hub-Signature", "sha1="+exampleSHA1), exampleSecret},
		"the secret as a signature":       {callWith("", "X-Signature", "abcd"), "abcd"},
		"an empty secret and no token":    {callWith("token="), ""},
		"a signature of the empty secret": {callWith("", "X-Signature", hex.EncodeToString(ofEmptyKey.Sum(nil))), ""},
	} {
		assert.False(t, provesSecret(test.call, []byte(exampleBody), []byte(test.secret)), name)
	}
}
