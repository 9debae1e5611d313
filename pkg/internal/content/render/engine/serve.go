// Package engine contains the code that runs in a render's child process: Helm, Kustomize, Jsonnet, plain manifests, plugins and
// mutations. The child reads the files of a source only by requesting them from its parent, which is the Pool in package render.
// protocol.go defines the messages between the two processes.
package engine

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// memoryCheckInterval is short, so that a render cannot exceed its memory limit by much.
const memoryCheckInterval = 10 * time.Millisecond

// Serve is the main loop of a child process of a render.Pool. The process must exit when Serve returns, because a render may
// still be running. Serve returns as soon as in is closed, so a child exits when its parent dies.
//
// An encrypted file fails the render. To decrypt files, use ServeDecrypting.
func Serve(in io.Reader, out io.Writer) error {
	return ServeDecrypting(in, out, nil)
}

// ServeDecrypting is like Serve, but decrypts files with the keys of each job.
func ServeDecrypting(in io.Reader, out io.Writer, decrypt Decrypter) error {
	http.DefaultTransport = offlineTransport{}

	received, ended := make(chan ToChild, 1), make(chan error, 1)
	go func() { ended <- receive(in, received) }()

	var (
		encoder   = gob.NewEncoder(out)
		current   Job
		outgoing  = make(chan ToParent)
		responses = make(chan Response, 1)
		ticker    = time.NewTicker(memoryCheckInterval)
	)
	request := func(req Request) Response {
		outgoing <- ToParent{Request: &req}
		var chunks [][]byte
		resp := <-responses
		for ; resp.IsChunk; resp = <-responses {
			chunks = append(chunks, resp.Data)
		}
		if len(chunks) > 0 {
			resp.Data = bytes.Join(chunks, nil)
		}
		return resp
	}
	// The ticker runs only during a job, so that an idle child uses no CPU.
	ticker.Stop()
	for {
		select {
		case err := <-ended:
			current.cleanUpPlugin()
			return err
		case message := <-received:
			if message.Job == nil {
				responses <- message.Response
				continue
			}
			current = *message.Job
			// Make the garbage collector run more often near the limit, so that garbage alone cannot exceed the limit.
			debug.SetMemoryLimit(current.Limits.Memory / 4 * 3)
			ticker.Reset(memoryCheckInterval)
			go func() { outgoing <- ToParent{Result: message.Job.run(request, decrypt)} }()
		case message := <-outgoing:
			if message.Request == nil {
				ticker.Stop()
				current = Job{}
			}
			if err := encoder.Encode(message); err != nil {
				return fmt.Errorf("writing to the parent: %w", err)
			}
		case <-ticker.C:
			if memoryInUse() > current.Limits.Memory {
				return errors.Join(current.Limits.MemoryError(), encoder.Encode(ToParent{Result: Result{MemoryExceeded: true}}))
			}
		}
	}
}

func receive(in io.Reader, received chan<- ToChild) error {
	decoder := gob.NewDecoder(in)
	for {
		var next ToChild
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the parent: %w", err)
		}
		received <- next
	}
}

func (j *Job) run(request requestFunc, decrypt Decrypter) Result {
	w := &worker{request: request, out: &collector{limits: j.Limits}, scratch: j.Scratch}
	w.out.decryption = decryption{decrypt: decrypt, keys: j.Keys, values: j.Decrypted}
	var (
		r   Result
		err error
	)
	switch {
	case j.Plan != nil:
		r, err = w.plan(j.Plan)
	case j.Search != nil:
		r.Mentioned = w.search(j.Search)
	case j.Compile != nil:
		r, err = j.Compile.inputs(&w.out.decryption)
	case j.Prepare != nil:
		r, err = w.prepare(j.Prepare)
	default:
		w.out.decryption.names = j.Render.RenderSpec.WithPlaceholders
		err = w.render(j.Render)
		r.Objects, r.Warnings, r.ChartCRDs, r.Capabilities = w.out.objects, w.out.warnings, w.out.chartCRDs, w.capabilities
		r.Notes = w.notes
	}
	if err := w.out.decryption.finish(&r, err); err != nil {
		r = Result{Error: err.Error(), Failed: true}
		// Truncate the message, because a chart can fail with a message of any length (or an empty message, which is why Failed
		// is a separate field). The errors of mutations are not truncated, because the parent redacts them and would not
		// recognise a secret that has been cut in two.
		if j.Compile == nil && j.Prepare == nil {
			const maxLength = 2048
			r.Error = fmt.Sprintf("%.*s", maxLength, r.Error)
		}
	}
	r.RanPlugin = w.workspace != nil
	return r
}

// cleanUpPlugin is called when the parent has died. If the job may have run a plugin, it does the parent's cleanup: it removes
// the scratch directory and kills the process group, which includes this process.
func (j *Job) cleanUpPlugin() {
	if j.Scratch != "" {
		RemoveScratch(j.Scratch)
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}
}

var errOffline = errors.New("a render cannot reach the network")

// offlineTransport replaces http.DefaultTransport. Kustomize uses that transport to fetch URLs, and has no option
// to turn this off.
type offlineTransport struct{}

func (offlineTransport) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOffline }

// memoryInUse returns the memory that the Go runtime currently has from the operating system, including stacks.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
