package records

// logLimit is the number of bytes of a run's logs that a HookRun stores.
const logLimit = 32 << 10

// Tail is a buffer that keeps the last logLimit bytes that were added to it.
type Tail struct {
	data []byte
}

// Add appends data.
func (t *Tail) Add(data []byte) {
	// Reuse the buffer and compact it only occasionally, so that a long log causes few allocations and little copying.
	if len(t.data) >= 2*logLimit {
		t.data = append(t.data[:0], t.Bytes()...)
	}
	t.data = append(t.data, data[max(0, len(data)-logLimit):]...)
}

// Heading adds a line with a container's name, to separate the logs of several containers.
func (t *Tail) Heading(container string) {
	if len(t.data) > 0 && t.data[len(t.data)-1] != '\n' {
		t.Add([]byte("\n"))
	}
	t.Add([]byte("==> " + container + " <==\n"))
}

// Bytes returns the last logLimit bytes.
func (t *Tail) Bytes() []byte {
	return t.data[max(0, len(t.data)-logLimit):]
}
