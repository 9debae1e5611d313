package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	relistInterval = time.Second
	// probeInterval is how often a watch checks that the API server still answers. A watch of a frozen server is merely silent.
	probeInterval = 5 * time.Second
	// unusedWatchLifetime is how long a watch goes on after the last page that showed it.
	unusedWatchLifetime = 5 * time.Minute
)

// listerWatcher is the typed client of one resource in one namespace, or in all namespaces.
type listerWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// watchedList is a current list of objects. It does not use an informer, because an informer hides a lost connection, and a page
// must never show old objects as if they were current.
type watchedList[T metav1.Object] struct {
	// listed is closed when the first list request has ended.
	listed     chan struct{}
	markListed func()

	idle *time.Timer

	lock    sync.Mutex
	objects map[types.NamespacedName]T
	err     error
	// listeners are told about a change of the object with their key. The zero key means every object.
	listeners map[*listener]types.NamespacedName
}

// listener is a page that waits for a change.
type listener struct {
	changed chan struct{}
	// removals stop the notifications.
	removals []func()
}

// watchOf returns the list of a namespace, and starts its watch if necessary.
func watchOf[T metav1.Object, L runtime.Object](s *Session, running map[string]*watchedList[T], namespace string, client listerWatcher[L]) *watchedList[T] {
	s.lock.Lock()
	defer s.lock.Unlock()
	if list := running[namespace]; list != nil && list.idle.Stop() {
		list.idle.Reset(unusedWatchLifetime)
		return list
	}
	ctx, stop := context.WithCancel(s.ctx)
	list := &watchedList[T]{listed: make(chan struct{}), listeners: map[*listener]types.NamespacedName{}}
	list.markListed = sync.OnceFunc(func() { close(list.listed) })
	list.idle = time.AfterFunc(unusedWatchLifetime, stop)
	running[namespace] = list
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := listAndWatch(ctx, list, client); err != nil {
			list.replace(nil, err)
		}
	}, relistInterval)
	return list
}

// listAndWatch returns nil if the watch has merely ended.
func listAndWatch[T metav1.Object, L runtime.Object](ctx context.Context, list *watchedList[T], client listerWatcher[L]) error {
	read := func(limit int64, timeout time.Duration) (L, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return client.List(ctx, metav1.ListOptions{Limit: limit})
	}
	result, err := read(0, loadTimeout)
	if err != nil {
		return err
	}
	objects := map[types.NamespacedName]T{}
	if err := meta.EachListItemWithAlloc(result, func(item runtime.Object) error {
		objects[keyOf(item.(T))] = item.(T)
		return nil
	}); err != nil {
		return err
	}
	list.replace(objects, nil)

	watcher, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: any(result).(metav1.ListInterface).GetResourceVersion()})
	if apierrors.IsForbidden(err) {
		// A user who may list but not watch gets the changes with the next list.
		return nil
	} else if err != nil {
		return err
	}
	defer watcher.Stop()
	probe := time.NewTicker(probeInterval)
	defer probe.Stop()
	for {
		select {
		case <-probe.C:
			if _, err := read(1, probeInterval); err != nil {
				return err
			}
		case event := <-watcher.ResultChan():
			obj, isObject := event.Object.(T)
			if !isObject {
				return nil
			}
			list.update(obj, event.Type == watch.Deleted)
		}
	}
}

func keyOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (l *watchedList[T]) replace(objects map[types.NamespacedName]T, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.objects, l.err = objects, err
	l.markListed()
	for listener := range l.listeners {
		listener.notify()
	}
}

func (l *watchedList[T]) update(obj T, isDeleted bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.objects[keyOf(obj)] = obj; isDeleted {
		delete(l.objects, keyOf(obj))
	}
	for listener, key := range l.listeners {
		if key == keyOf(obj) || key == (types.NamespacedName{}) {
			listener.notify()
		}
	}
}

// all returns the objects sorted by namespace and name. The caller must not change them.
func (l *watchedList[T]) all(ctx context.Context) ([]T, error) {
	select {
	case <-l.listed:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	return slices.SortedFunc(maps.Values(l.objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	}), l.err
}

// subscribe notifies a listener of the changes of one object or, for the zero key, of all objects. The listener may be nil.
func (l *watchedList[T]) subscribe(to *listener, key types.NamespacedName) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if _, isSubscribed := l.listeners[to]; to == nil || isSubscribed {
		return
	}
	l.listeners[to] = key
	to.removals = append(to.removals, func() {
		l.lock.Lock()
		defer l.lock.Unlock()
		delete(l.listeners, to)
	})
}

func (l *listener) notify() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *listener) close() {
	for _, remove := range l.removals {
		remove()
	}
}
