package records

// logLimit is how much of a run's logs is kept.
const logLimit = 32 << 10

// Tail keeps the end of what is added to it, as much as a HookRun holds.
type Tail struct {
	data []byte
}

// Add appends data.
func (t *Tail) Add(data []byte) {
	// Moving the kept bytes to the front only now and then, and reusing the buffer, keeps a long log from causing garbage.
	if len(t.data) >= 2*logLimit {
		t.data = append(t.data[:0], t.Bytes()...)
	}
	t.data = append(t.data, data[max(0, len(data)-logLimit):]...)
}

// Heading begins the logs of one of several containers, on a line of its own.
func (t *Tail) Heading(container string) {
	if len(t.data) > 0 && t.data[len(t.data)-1] != '\n' {
		t.Add([]byte("\n"))
	}
	t.Add([]byte("==> " + container + " <==\n"))
}

// Bytes returns what is kept.
func (t *Tail) Bytes() []byte {
	return t.data[max(0, len(t.data)-logLimit):]
}
