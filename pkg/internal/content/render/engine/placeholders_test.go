package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlaceholdersKeepTheType(t *testing.T) {
	encrypted := func(kind string) string { return "'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:" + kind + "]'" }
	got, err := withPlaceholders(FormatYAML, []byte("a: "+encrypted("int")+"\nb: "+encrypted("bool")+
		"\nc: ["+encrypted("comment")+", "+encrypted("str")+"]\nd: 10000000\nsops: {mac: a}\n"))
	require.NoError(t, err)
	assert.Regexp(t, `^a: 1\nb: false\nc:\n- placeholder0[0-9a-f]{8}\nd: 10000000\n$`, string(got))

	_, err = withPlaceholders(FormatYAML, []byte("apiVersion: v1\nkind: "+encrypted("str")))
	require.ErrorIs(t, err, errEncryptedKind)
}
