package kubectlconvoy

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnknownCommandIsAnsweredWithThoseThatThereAre(t *testing.T) {
	for line, wanted := range map[string]string{
		"status shop":          `unknown command "status" for "kubectl convoy"; its commands are completion, import, release, version`,
		"release hook log web": `unknown command "log" for "kubectl convoy release hook"; its commands are list, logs, retry, skip`,
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(line))
		cmd.SetErr(io.Discard)
		assert.EqualError(t, cmd.Execute(), wanted)
	}
}
