// Package panics turns a panic into an error, so that a bug that one Release triggers does not crash the process for all
// Releases.
package panics

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"k8s.io/klog/v2"
)

// ErrInternal is the error that Catch returns for every panic. It is shown in statuses, so it does not include the panic's
// value.
var ErrInternal = errors.New("convoy stopped this work because of an internal error (a panic); please report it with the stack trace from the controller manager's log")

// Catch calls work and returns its error. If work panics, Catch logs the stack trace and returns ErrInternal.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			klog.ErrorS(nil, "Recovered from a panic", "panic", describe(value), "stack", string(debug.Stack()))
			err = ErrInternal
		}
	}()
	return work()
}

// describe returns a description of a panic's value that is safe to log. It includes the message only for errors of the Go
// runtime, because a library may panic with a credential or the data of a Secret.
func describe(value any) string {
	if err, ok := value.(runtime.Error); ok {
		return err.Error()
	}
	return fmt.Sprintf("a value of type %T", value)
}
