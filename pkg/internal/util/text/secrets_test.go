package text

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreFoundInTheirCommonEncodings(t *testing.T) {
	const password = `p@ss "w<o>rd's"`
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	secrets := NewSecrets([]string{password, encode("from-data"), "the first line\nthe second line\n}", "123456789", "42", ""})
	for name, test := range map[string]struct {
		text string
		want bool
	}{
		"plain":                              {"a " + password + " b", true},
		"quoted by Go":                       {`"p@ss \"w<o>rd's\""`, true},
		"quoted as JSON":                     {`"p@ss \"w\u003co\u003erd's\""`, true},
		"quoted as YAML":                     {`'p@ss "w<o>rd''s"'`, true},
		"in a URL":                           {"db://u:p%40ss+%22w%3Co%3Erd%27s%22@host", true},
		"in base64":                          {encode(password), true},
		"one byte into a text in base64":     {encode("a" + password + "!"), true},
		"two bytes into a text in base64":    {encode("ab" + password + "!"), true},
		"three bytes into a text in base64":  {encode("abc" + password + "!"), true},
		"decoded from base64":                {"x from-data", true},
		"one line":                           {"    the second line", true},
		"a short line is not a secret":       {"}", false},
		"a number as Helm prints it":         {"pin=1.23456789e+08", true},
		"a short value as the whole text":    {"42", true},
		"a short value within a longer text": {"port 4242", false},
		"the empty text":                     {"", false},
	} {
		assert.Equal(t, test.want, secrets.AreIn(test.text), name)
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	secrets := NewSecrets([]string{"hunter", "hunter-two"})
	assert.Equal(t, "a *** and a ***", secrets.Redact("a hunter-two and a hunter"))
	assert.Equal(t, "*** and a ***", secrets.RedactTail("ter-two and a hunter"))
	assert.Equal(t, "log of a ***", secrets.RedactTail("log of a hunter"))
	assert.Equal(t, "hunter", NewSecrets(nil).RedactTail(NewSecrets(nil).Redact("hunter")))
}
