package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestFormatControlsAreEscapedInEveryFormat(t *testing.T) {
	for _, control := range "\u202e\u202a\u2066\u2069\u200e\u061c\u200b\u200c\u200d\u2060\u00ad\ufeff\ufff9\u2028\u2029\u0085\U000e0041\U0001d173" {
		t.Run(fmt.Sprintf("%U", control), func(t *testing.T) {
			c := string(control)
			value := map[string][]string{"key" + c: {"a" + c + "b", c, "a\n" + c + " b\n", "it's: " + c, `\` + c, "yes", "010", "a\n\tb\n", "👩\u200d💻"}}
			var lines bytes.Buffer
			require.NoError(t, WriteTable(&lines, [][]string{{"a" + c}}))
			fmt.Fprint(NewEscapingWriter(&lines), "a"+c)
			assert.NotContains(t, lines.String(), c)

			for format, unmarshal := range map[Format]func([]byte, any) error{
				FormatJSON: json.Unmarshal,
				FormatYAML: func(data []byte, into any) error { return yaml.UnmarshalStrict(data, into) },
			} {
				var out bytes.Buffer
				require.NoError(t, WriteObject(&out, value, format))
				assert.NotContains(t, string(bytes.ReplaceAll(out.Bytes(), []byte("👩\u200d💻"), nil)), c, format)
				var read map[string][]string
				require.NoError(t, unmarshal(out.Bytes(), &read), out.String())
				assert.Equal(t, value, read, format)
			}
		})
	}
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	scotland := "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	for _, text := range []string{"café 日本語 שלום", "😀 👍🏽 🇳🇱", "👩\u200d💻", "🏳\ufe0f\u200d🌈", scotland, "می\u200cخواهم", "क्\u200dष", "\u0600١"} {
		assert.Equal(t, text, Printable(text))
	}
}

func TestEscapingChangesNoOtherLineOfYAML(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, WriteObject(&out, map[string][]string{"list": {"é\u202e", "日本語", "yes", "a\nb\n"}}, FormatYAML))
	assert.Equal(t, "list:\n- \"é\\u202E\"\n- 日本語\n- \"yes\"\n- |\n  a\n  b\n", out.String())
}
