package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
)

// oracle answers the questions of one job. It remembers, so that a job that starts again waits for nothing twice.
type oracle struct {
	limits  Limits
	readers map[int]Reader
	lookup  Lookup

	trees   map[treeKey]Tree
	objects map[objectName]answer
	// treeBytes and objectBytes are held in the parent, where the child's limit on memory does not reach.
	treeBytes, objectBytes int64
}

type treeKey struct {
	repository int
	path       string
}

func newOracle(limits Limits) *oracle {
	return &oracle{limits: limits, readers: map[int]Reader{}, trees: map[treeKey]Tree{}, objects: map[objectName]answer{}}
}

func (o *oracle) answer(ctx context.Context, q question) (answer, error) {
	if q.Verb == verbLookup {
		return o.object(ctx, q.Object)
	}
	tree, err := o.tree(ctx, treeKey{q.Repository, q.Path})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return answer{}, err
	}
	if q.Verb == verbRead {
		data, found := tree.Files[q.Path]
		return answer{Found: found, Data: data}, nil
	}
	listing := answer{Names: memorySource(tree.Files).list(q.Path)}
	for _, name := range listing.Names {
		if tree.Executable[name] {
			listing.Executable = append(listing.Executable, name)
		}
	}
	return listing, nil
}

// tree returns the files at a path, and perhaps those around it.
func (o *oracle) tree(ctx context.Context, key treeKey) (Tree, error) {
	if !fs.ValidPath(key.path) {
		return Tree{}, fs.ErrNotExist
	}
	for above := key; ; above.path = path.Dir(above.path) {
		if tree, known := o.trees[above]; known {
			return tree, nil
		}
		if above.path == "." {
			break
		}
	}
	read := o.readers[key.repository]
	if read == nil {
		return Tree{}, fmt.Errorf("values[%d] has no repository to read from", key.repository)
	}
	tree, err := read(ctx, key.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Tree{}, err
	}
	o.trees[key] = tree
	for name, data := range tree.Files {
		o.treeBytes += int64(len(name) + len(data))
	}
	if o.treeBytes > o.limits.Memory {
		return Tree{}, o.limits.memoryError()
	}
	return tree, err
}

func (o *oracle) object(ctx context.Context, name objectName) (answer, error) {
	if known, found := o.objects[name]; found || o.lookup == nil {
		return known, nil
	}
	object, err := o.lookup(ctx, name.APIVersion, name.Kind, name.Namespace, name.Name)
	if err != nil {
		return answer{}, err
	}
	data, err := json.Marshal(object)
	if err != nil {
		return answer{}, err
	}
	if o.objectBytes += int64(len(data) + len(name.APIVersion) + len(name.Kind) + len(name.Namespace) + len(name.Name)); o.objectBytes > o.limits.Bytes {
		return answer{}, fmt.Errorf("with what lookup returned, %w", o.limits.bytesError())
	}
	o.objects[name] = answer{Found: object != nil, Data: data}
	return o.objects[name], nil
}
