package web

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

//go:embed templates
var templateFiles embed.FS

// templates is parsed on first use, so that the plugin's other commands do not pay for it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"badge":       func(state any) badge { return badgeOf(fmt.Sprint(state)) },
		"changeKey":   changeKey,
		"count":       text.Count,
		"link":        link,
		"releasePath": releasePath,
		"fleetPath":   fleetPath,
		"revision":    text.ShortRevision,
		"timestamp":   func(at metav1.Time) string { return at.UTC().Format(time.RFC3339) },
	}).ParseFS(templateFiles, "templates/*.html"))
})

// execute renders a template. html/template escapes markup. execute also escapes the invisible characters with which a name or a
// message could reorder the text around it.
func execute(name string, data any) (template.HTML, error) {
	var rendered, escaped strings.Builder
	if err := templates().ExecuteTemplate(&rendered, name, data); err != nil {
		return "", err
	}
	_, err := io.WriteString(terminal.NewEscapingWriter(&escaped), rendered.String())
	return template.HTML(escaped.String()), err
}

// plainWord does not match a name such as preSync or convoy-hook-executor, whose case must not change.
var plainWord = regexp.MustCompile(`^[a-z]+[,:]?$`)

// asSentence turns the message of an error into a sentence. It adds no period after a command, which users copy.
func asSentence(message string) string {
	message = strings.TrimSpace(message)
	first, size := utf8.DecodeRuneInString(message)
	if word, _, _ := strings.Cut(message, " "); plainWord.MatchString(word) && word != "convoy" {
		message = string(unicode.ToUpper(first)) + message[size:]
	}
	if message == "" || strings.HasSuffix(message, ".") || strings.Contains(message, "kubectl ") {
		return message
	}
	return message + "."
}

// elapsed avoids "0s", because timestamps have a resolution of one second.
func elapsed(from, to time.Time) string {
	if to.Sub(from) < time.Second {
		return "<1s"
	}
	return duration.HumanDuration(to.Sub(from))
}
