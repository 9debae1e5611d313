package records

// logLimit is how much of a run's logs is kept.
const logLimit = 32 << 10

// Tail keeps the end of what is written to it, as much as a HookRun holds.
type Tail struct {
	data []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.data = append(t.data, data...)
	t.data = t.data[max(0, len(t.data)-logLimit):]
	return len(data), nil
}

// Bytes returns what is kept.
func (t *Tail) Bytes() []byte {
	return t.data
}
