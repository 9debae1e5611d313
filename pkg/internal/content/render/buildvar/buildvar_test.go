package buildvar

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyKnownNamesAreReplaced(t *testing.T) {
	values := App{Name: "shop", Namespace: "$ARGOCD_APP_NAME", Revision: "1.2.3"}.Values("")
	for text, want := range map[string]string{
		"$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}_a":    "shop-shop_a",
		"$$ARGOCD_APP_NAME $${ARGOCD_APP_NAME}":    "$ARGOCD_APP_NAME ${ARGOCD_APP_NAME}",
		"$ARGOCD_APP_REVISION_SHORT_8":             "1.2.3",
		"[$ARGOCD_APP_PROJECT_NAME]":               "[]",
		"$ARGOCD_APP_NAMESPACE":                    "$ARGOCD_APP_NAME",
		"pa$$word $HOME ${A} $ $$ $2a$10$":         "pa$$word $HOME ${A} $ $$ $2a$10$",
		"$ARGOCD_APP_NAME_X ${ARGOCD_APP_NAME ${}": "$ARGOCD_APP_NAME_X ${ARGOCD_APP_NAME ${}",
	} {
		assert.Equal(t, want, values.Expand(text), text)
	}
}
