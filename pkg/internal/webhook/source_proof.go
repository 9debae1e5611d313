package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	// bitbucketSignature contains an HMAC-SHA256 if Bitbucket sends it. GitHub and Gitea put an HMAC-SHA1 there, which is ignored.
	bitbucketSignature = "X-Hub-Signature"
	// artifactoryAuth contains the secret or a signature, depending on a setting of Artifactory's webhook.
	artifactoryAuth = "X-JFrog-Event-Auth"
	giteaSignature  = "X-Gitea-Signature"
	nexusSignature  = "X-Nexus-Webhook-Signature"
)

// sha256Signatures are the headers that can contain the hexadecimal HMAC-SHA256 of the body, with or without "sha256=".
var sha256Signatures = []string{"X-Hub-Signature-256", bitbucketSignature, giteaSignature, "X-Signature", artifactoryAuth}

// provesSecret reports whether a call is signed with the secret or contains it, in any of the ways that senders use.
func provesSecret(request *http.Request, body, secret []byte) bool {
	// An empty secret would match a call that sends no secret.
	if len(secret) == 0 {
		return false
	}
	return slices.ContainsFunc(tokensOf(request), func(token string) bool { return tokenMatches(token, secret) }) ||
		hasSignature(request.Header, sha256Signatures, sha256.New, body, secret) ||
		hasSignature(request.Header, []string{nexusSignature}, sha1.New, body, secret) ||
		isSignedGiteaForm(request.Header, body, secret)
}

// isSignedGiteaForm checks a call with the content type of a form. Unlike GitHub, Gitea then signs the form's field and not the body.
func isSignedGiteaForm(header http.Header, body, secret []byte) bool {
	encoded, isForm := bytes.CutPrefix(body, []byte("payload="))
	if !isForm || header.Get(giteaSignature) == "" {
		return false
	}
	payload, err := url.QueryUnescape(string(encoded))
	return err == nil && hasSignature(header, []string{giteaSignature}, sha256.New, []byte(payload), secret)
}

// tokensOf returns the parts of a call in which a sender that cannot sign puts the secret itself.
func tokensOf(request *http.Request) []string {
	authorization := request.Header.Get("Authorization")
	_, password, _ := request.BasicAuth()
	tokens := []string{request.Header.Get("X-Gitlab-Token"), request.Header.Get(artifactoryAuth), authorization, password, request.URL.Query().Get("token")}
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		tokens = append(tokens, token)
	}
	return tokens
}

// hasSignature reports whether one of the named headers contains the HMAC of the body. It hashes the body at most once.
func hasSignature(header http.Header, names []string, algorithm func() hash.Hash, body, secret []byte) bool {
	var want []byte
	for _, name := range names {
		given, err := hex.DecodeString(strings.TrimPrefix(header.Get(name), "sha256="))
		if err != nil || len(given) == 0 {
			continue
		}
		if want == nil {
			mac := hmac.New(algorithm, secret)
			mac.Write(body)
			want = mac.Sum(nil)
		}
		if hmac.Equal(given, want) {
			return true
		}
	}
	return false
}

// isUnsignedPing reports whether a call is the connection test of Bitbucket Data Center, which may have no signature.
func isUnsignedPing(header http.Header) bool {
	return header.Get("X-Event-Key") == "diagnostics:ping" && header.Get(bitbucketSignature) == ""
}
