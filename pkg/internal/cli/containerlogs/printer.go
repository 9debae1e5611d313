package containerlogs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// reconnectDelay is longer than the kubelet needs to report that a container has exited. So if a container still runs that long
// after its stream has ended, the connection was lost.
const reconnectDelay = 5 * time.Second

// Printer prints logs. Use either Print, or Follow and Wait.
type Printer struct {
	pods    corev1client.PodsGetter
	options Options
	// isOnePod is true if the user has named a Pod, so that no other Pod can appear later.
	isOnePod bool
	warned   sets.Set[string]
	running  sync.WaitGroup
	// hasFollowed is true after the first call of Follow.
	hasFollowed bool

	// mutex guards the fields below.
	mutex   sync.Mutex
	out     io.Writer
	warn    func(format string, args ...any)
	streams map[instance]*stream
}

// instance is one start of a container.
type instance struct {
	pod      types.UID
	name     string
	restarts int32
}

type stream struct {
	// limited is true if --tail and --since apply.
	limited bool
	// endedAt is zero while the stream is open, and err is why it has ended.
	endedAt time.Time
	err     error
	// resumeAt is the time of the last line that has been printed, by the clock of the container's node.
	resumeAt time.Time
}

// NewPrinter returns a Printer that has printed nothing yet.
func NewPrinter(pods corev1client.PodsGetter, out io.Writer, warn func(string, ...any), options Options, isOnePod bool) *Printer {
	if !options.Raw {
		out = terminal.NewEscapingWriter(out)
	}
	return &Printer{pods: pods, options: options, isOnePod: isOnePod, warned: sets.New[string](), out: out, warn: warn, streams: map[instance]*stream{}}
}

// Print prints the logs of one container after another. It returns an error if there are no logs, or if a log cannot be read.
func (p *Printer) Print(ctx context.Context, pods []*corev1.Pod) error {
	selected := p.options.selectContainers(pods)
	if err := selected.checkContainerName(p.options.Container); err != nil {
		return err
	}
	if len(selected.containers) == 0 {
		return fmt.Errorf("there are no logs: %s", text.List(selected.skipped))
	}
	p.explain(selected)
	prefixed := ptr.Deref(p.options.Prefix, len(selected.containers)+len(selected.skipped) > 1)
	var failures []string
	for _, source := range selected.containers {
		if err := p.copy(ctx, source, p.logOptions(source, true), prefixed, &stream{}); err != nil {
			failures = append(failures, err.Error())
		}
	}
	if len(failures) > 0 {
		return errors.New(text.List(failures))
	}
	return nil
}

// Follow starts to stream the logs of the containers that it is not streaming yet, and returns. Call it again when the Pods may
// have changed. --tail and --since apply only to the first call, so a container that starts later is printed from its first line.
func (p *Printer) Follow(ctx context.Context, pods []*corev1.Pod, now time.Time) error {
	selected, isFirst := p.options.selectContainers(pods), !p.hasFollowed
	p.hasFollowed = true
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if isFirst {
		if err := selected.checkContainerName(p.options.Container); err != nil {
			return err
		}
		if len(selected.containers) > p.options.MaxStreams {
			return fmt.Errorf("cannot follow %d containers, because the limit is %d; select one object, or raise --max-log-requests", len(selected.containers), p.options.MaxStreams)
		}
		p.explain(selected)
	}
	var open int
	for _, known := range p.streams {
		if apierrors.IsForbidden(known.err) {
			return known.err
		} else if known.endedAt.IsZero() {
			open++
		}
	}
	prefixed := ptr.Deref(p.options.Prefix, !p.isOnePod || p.options.AllContainers)
	for _, source := range selected.containers {
		key := instance{source.pod.UID, source.name, source.status.RestartCount}
		known := p.streams[key]
		switch {
		case known != nil && !known.wasInterrupted(source, now):
			continue
		case open >= p.options.MaxStreams:
			p.warnOnce(source.String() + " is not followed yet, because of --max-log-requests")
			continue
		case known == nil:
			known = &stream{limited: isFirst}
		}
		options := p.logOptions(source, known.limited && known.resumeAt.IsZero())
		if !known.resumeAt.IsZero() {
			options.SinceTime = &metav1.Time{Time: known.resumeAt}
		}
		p.streams[key], known.endedAt, open = known, time.Time{}, open+1
		p.running.Go(func() {
			err := p.copy(ctx, source, options, prefixed, known)
			p.mutex.Lock()
			defer p.mutex.Unlock()
			if known.endedAt, known.err = time.Now(), err; err != nil && ctx.Err() == nil && !apierrors.IsForbidden(err) {
				p.warnOnce(err.Error())
			}
		})
	}
	return nil
}

// wasInterrupted reports whether a stream has ended before the end of its log.
func (s *stream) wasInterrupted(source container, now time.Time) bool {
	return !s.endedAt.IsZero() && now.Sub(s.endedAt) >= reconnectDelay && (s.err != nil || source.status.State.Running != nil)
}

// Wait waits until all streams have ended, and returns their errors.
func (p *Printer) Wait() error {
	p.running.Wait()
	var errs []error
	for _, known := range p.streams {
		errs = append(errs, known.err)
	}
	return errors.Join(errs...)
}

func (p *Printer) explain(selected selection) {
	if p.options.Container == "" && selected.others.Len() > 0 {
		p.warnOnce(fmt.Sprintf("not showing the containers %s; use --container or --all-containers", strings.Join(sets.List(selected.others), ", ")))
	}
	if len(selected.skipped) > 0 {
		p.warnOnce(text.List(selected.skipped))
	}
}

func (p *Printer) warnOnce(message string) {
	if !p.warned.Has(message) {
		p.warned.Insert(message)
		p.warn("%s", message)
	}
}

// logOptions always asks for timestamps when following, because an interrupted stream resumes at the time of its last line.
func (p *Printer) logOptions(source container, limited bool) *corev1.PodLogOptions {
	o := p.options
	options := &corev1.PodLogOptions{Container: source.name, Follow: o.Follow, Previous: o.Previous && !source.hasJustCrashed(), Timestamps: o.Timestamps || o.Follow}
	if limited && o.Tail >= 0 {
		options.TailLines = &o.Tail
	}
	if limited && o.Since > 0 {
		options.SinceSeconds = new(int64(math.Ceil(o.Since.Seconds())))
	}
	return options
}

func (p *Printer) copy(ctx context.Context, source container, options *corev1.PodLogOptions, prefixed bool, state *stream) error {
	logs, err := p.pods.Pods(source.pod.Namespace).GetLogs(source.pod.Name, options).Stream(ctx)
	if err == nil {
		defer logs.Close()
		var prefix string
		if prefixed {
			prefix = fmt.Sprintf("[pod/%s/%s] ", source.pod.Name, source.name)
		}
		err = p.copyLines(logs, prefix, state)
	}
	switch {
	case apierrors.IsNotFound(err) && p.options.Follow:
		// The Pod has been deleted since it was listed, which is normal during a rollout.
		return nil
	case err != nil:
		return fmt.Errorf("reading the logs of %s: %w", source, err)
	default:
		return nil
	}
}

func (p *Printer) copyLines(logs io.Reader, prefix string, state *stream) error {
	// The API accepts only whole seconds, so a resumed stream repeats some lines.
	printedUntil := state.resumeAt
	return EachLine(logs, func(line string) error {
		if stamp, rest, _ := strings.Cut(line, " "); p.options.Follow {
			if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
				if !at.After(printedUntil) {
					return nil
				}
				if state.resumeAt = at; !p.options.Timestamps {
					line = rest
				}
			}
		}
		if !p.options.Raw {
			line = strings.TrimSuffix(line, "\r")
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		_, err := io.WriteString(p.out, prefix+line+"\n")
		return err
	})
}

// EachLine calls visit with each line of a log, without its line feed. Printing whole lines keeps the output of several containers
// from being mixed within a line.
func EachLine(logs io.Reader, visit func(line string) error) error {
	lines := bufio.NewReader(logs)
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			if err := visit(strings.TrimSuffix(line, "\n")); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
