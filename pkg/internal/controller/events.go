package controller

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

// Event is something that happened to a Release.
type Event struct {
	Type, Reason, Message string
}

// Announce records Events. They are sent in the background, and may be lost.
func (m *Manager) Announce(release *core.Release, events ...Event) {
	for _, event := range events {
		m.events.Event(release, event.Type, event.Reason, text.Clip(event.Message))
	}
}
