package fetchtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

// The IDs of the App and of the installation that a GitHub knows.
const (
	AppID          = 1234
	InstallationID = 5678901234
)

// GitHub imitates a GitHub Enterprise Server with one App, which is installed on one repository. It implements the REST operation
// "Create an installation access token for an app" under /api/v3, and requires such a token for Git.
type GitHub struct {
	*http.ServeMux
	// PrivateKey is the App's key, in the format in which GitHub offers it for download.
	PrivateKey string

	key                *rsa.PrivateKey
	repository, prefix string

	mutex    sync.Mutex
	lifetime time.Duration
	issued   int
	// tokens contains the expiry of each token that has not been revoked.
	tokens map[string]time.Time
}

// NewGitHub returns a GitHub that passes authenticated Git requests on to git. Each of its tokens begins with tokenPrefix.
func NewGitHub(t *testing.T, repository, tokenPrefix string, git http.Handler) *GitHub {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	g := &GitHub{
		ServeMux: http.NewServeMux(), key: key, repository: repository, prefix: tokenPrefix, lifetime: time.Hour, tokens: map[string]time.Time{},
		PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
	g.HandleFunc("POST /api/v3/app/installations/{id}/access_tokens", g.createToken)
	g.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if user, token, _ := r.BasicAuth(); user != "x-access-token" || !g.isValid(token) {
			http.Error(w, "Invalid username or token: "+token, http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
	return g
}

// SetLifetime changes the lifetime of new tokens, which is one hour on the real GitHub.
func (g *GitHub) SetLifetime(lifetime time.Duration) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.lifetime = lifetime
}

// Revoke revokes all tokens.
func (g *GitHub) Revoke() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	clear(g.tokens)
}

func (g *GitHub) isValid(token string) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return time.Now().Before(g.tokens[token])
}

func (g *GitHub) createToken(w http.ResponseWriter, r *http.Request) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims, func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(strconv.Itoa(AppID)), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	var scope struct {
		Repositories []string
		Permissions  map[string]string
	}
	reject := func(status int) { http.Error(w, fmt.Sprintf(`{"message": %q}`, g.prefix), status) }
	switch {
	case err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute:
		reject(http.StatusUnauthorized)
	case r.PathValue("id") != strconv.FormatInt(InstallationID, 10):
		reject(http.StatusNotFound)
	// GitHub would also issue a token with all of the installation's access, but convoy must never ask for that.
	case json.NewDecoder(r.Body).Decode(&scope) != nil || !slices.Equal(scope.Repositories, []string{g.repository}) ||
		!maps.Equal(scope.Permissions, map[string]string{"contents": "read"}):
		reject(http.StatusUnprocessableEntity)
	default:
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.issued++
		token := fmt.Sprint(g.prefix, g.issued)
		g.tokens[token] = time.Now().Add(g.lifetime)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q, "permissions": {"contents": "read"}, "repository_selection": "selected"}`,
			token, g.tokens[token].UTC().Format(time.RFC3339))
	}
}
