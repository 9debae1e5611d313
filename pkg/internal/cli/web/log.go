package web

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

const (
	// logChunkSize is the most text in one event. The browser lays out only the chunks that are visible.
	logChunkSize     = 32 << 10
	logFlushInterval = 100 * time.Millisecond
)

// logView is a log that the browser streams from Source.
type logView struct {
	Source, Command string
}

// logEnd is the last event of a log.
type logEnd struct {
	Error string `json:"error,omitempty"`
	// Retry is true if the browser should read the log again.
	Retry bool `json:"retry,omitempty"`
}

// serveLog streams what one of the plugin's commands prints.
func (s *server) serveLog(printLog func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, from *http.Request) {
		r, log := s.newRequest(from.Context(), from), &logWriter{events: newEventStream(w)}
		r.client.Out, r.client.ErrOut = log, noteWriter{log}
		flushing, stopFlushing := context.WithCancel(r.ctx)
		defer stopFlushing()
		go wait.UntilWithContext(flushing, func(context.Context) { log.flush() }, logFlushInterval)

		var end logEnd
		if failure := problemOf(printLog(r)); failure != nil {
			end = logEnd{terminal.Printable(failure.Detail), failure.IsTemporary}
		}
		log.close(end)
	}
}

// logWriter collects the lines of a log into chunks, so that a fast log does not cause an event for each line.
type logWriter struct {
	lock    sync.Mutex
	events  *eventStream
	pending []byte
	// err is set when nothing more can be sent.
	err error
}

func (w *logWriter) Write(data []byte) (int, error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.pending = append(w.pending, data...)
	for len(w.pending) >= logChunkSize {
		w.sendText(chunkLength(w.pending[:logChunkSize]))
	}
	return len(data), w.err
}

// chunkLength ends a chunk after its last line or, within a very long line, before its last character, which may be incomplete.
func chunkLength(text []byte) int {
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
		return end + 1
	}
	_, size := utf8.DecodeLastRune(text)
	for size < utf8.UTFMax && !utf8.RuneStart(text[len(text)-size]) {
		size++
	}
	return len(text) - size
}

// flush sends the complete lines.
func (w *logWriter) flush() {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.sendText(bytes.LastIndexByte(w.pending, '\n') + 1)
}

func (w *logWriter) close(end logEnd) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.sendText(len(w.pending))
	w.send("end", end)
	w.err = io.ErrClosedPipe
}

// colorCode matches the escape sequences with which programs color their logs.
var colorCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func (w *logWriter) sendText(length int) {
	if length == 0 {
		return
	}
	var text strings.Builder
	chunk := bytes.ReplaceAll(colorCode.ReplaceAll(w.pending[:length], nil), []byte("\r\n"), []byte("\n"))
	// A strings.Builder does not fail.
	_, _ = terminal.NewEscapingWriter(&text).Write(chunk)
	w.pending = w.pending[length:]
	w.send("text", text.String())
}

func (w *logWriter) send(event string, data any) {
	if w.err == nil {
		w.err = w.events.send(event, data)
	}
}

// noteWriter sends the command's warnings apart from the log, so that a container cannot pass off its output as a warning.
type noteWriter struct {
	log *logWriter
}

func (w noteWriter) Write(line []byte) (int, error) {
	w.log.lock.Lock()
	defer w.log.lock.Unlock()
	w.log.send("note", asSentence(strings.TrimPrefix(string(line), "Warning: ")))
	return len(line), w.log.err
}
