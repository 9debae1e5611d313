package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	// actionTimeout limits the wait for convoy to handle a request.
	actionTimeout = 30 * time.Second
	maxFormSize   = 16 << 10
)

// reasonRule says whether an action asks for a reason. An action asks only if the API records the reason.
type reasonRule string

const (
	reasonOptional reasonRule = "optional"
	reasonRequired reasonRule = "required"
)

// action is something that a user can do with one version of a Release or a Fleet.
type action struct {
	// ID identifies the action together with everything that the user has decided on, such as the render. The server carries
	// out an action only if the current object still offers one with the same ID.
	ID string
	// Path is where the form is posted.
	Path string
	// Label is the text of the button. Question and Effect are the title and the text of the confirmation.
	Label, Question, Effect string
	// Details are listed in the confirmation.
	Details []string
	Command string
	Reason  reasonRule
	// IsDangerous is true if the action deletes something, leaves out a check, or replaces what is deployed without a new commit.
	IsDangerous bool
	// Denial says why the user may not take the action.
	Denial string

	needs []permission
	// checkUser, if it is set, has the rules that apply in addition to RBAC.
	checkUser func(authenticationv1.UserInfo) error
	run       func(ctx context.Context, client *cli.Client, reason string) error
}

// actionID returns an ID that changes with each of the values.
func actionID(verb string, boundTo ...any) string {
	return verb + "-" + naming.Digest(boundTo)
}

// authorize sets the Denial of each action, and completes its Command.
func (r *request) authorize(actions []action) []action {
	for i := range actions {
		actions[i].Denial, actions[i].Command = r.denialOf(actions[i]), r.command(actions[i].Command)
	}
	return actions
}

func (r *request) denialOf(a action) string {
	if r.ReadOnly {
		return `Actions are turned off, because "kubectl convoy ui" was started with --read-only.`
	}
	if i := slices.IndexFunc(a.needs, r.isDenied); i >= 0 {
		return fmt.Sprintf("You need permission to %s.", a.needs[i])
	}
	if user := r.user(); a.checkUser != nil && user.Username != "" {
		if err := a.checkUser(user); err != nil {
			return asSentence(err.Error())
		}
	}
	return ""
}

// actionResult is the response to a form.
type actionResult struct {
	// Output is what the equivalent command would have printed.
	Output string `json:"output"`
	Error  string `json:"error,omitempty"`
}

var errOutdatedAction = errors.New("nothing was done, because the state has changed since the page showed it; close this dialog, and review the current state")

// findAction reads the object in the path, and returns the action with an ID. It returns errOutdatedAction if there is none.
type findAction func(r *request, id string) (action, error)

func actionWithID(actions []action, id string) (action, error) {
	if i := slices.IndexFunc(actions, func(a action) bool { return a.ID == id }); i >= 0 {
		return actions[i], nil
	}
	return action{}, errOutdatedAction
}

func (s *server) serveAction(find findAction) http.HandlerFunc {
	return func(w http.ResponseWriter, from *http.Request) {
		// Closing the page must not stop an action between two of its requests.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(from.Context()), 2*actionTimeout)
		defer cancel()
		from.Body = http.MaxBytesReader(w, from.Body, maxFormSize)
		var output strings.Builder
		r := s.newRequest(ctx, from)
		r.client.Out, r.client.ErrOut = &output, &output
		status, err := r.takeAction(from, find)
		result := actionResult{Output: strings.TrimSpace(output.String())}
		if err != nil {
			result.Error = terminal.Printable(asSentence(err.Error()))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		// If the browser has gone away, there is nobody to tell.
		_ = json.NewEncoder(w).Encode(result)
	}
}

func (r *request) takeAction(from *http.Request, find findAction) (status int, err error) {
	if r.ReadOnly {
		return http.StatusForbidden, errors.New(r.denialOf(action{}))
	}
	if err := from.ParseForm(); err != nil {
		return http.StatusBadRequest, fmt.Errorf("cannot read the form: %w", err)
	}
	found, err := find(r, from.PostForm.Get("id"))
	if err != nil {
		return http.StatusConflict, err
	}
	reason := strings.TrimSpace(from.PostForm.Get("reason"))
	if reason == "" && found.Reason == reasonRequired {
		return http.StatusBadRequest, errors.New("this action needs a reason")
	}
	if err := found.run(r.ctx, r.client, reason); err != nil {
		return http.StatusConflict, err
	}
	return http.StatusOK, nil
}
