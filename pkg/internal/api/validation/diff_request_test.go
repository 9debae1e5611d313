package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestValidateDiffRequest(t *testing.T) {
	runCases(t, `spec: {revision: main}`, "", ValidateDiffRequest, map[string]testCase{
		"a version is required":           {change: `spec: {revision: null}`, want: errorList{forbidden("spec")}},
		"only one version is allowed":     {change: `spec: {files: YQ==}`, want: errorList{forbidden("spec")}},
		"files may be partial":            {change: `spec: {revision: null, files: YQ==, include: [charts/shop]}`},
		"include requires files":          {change: `spec: {include: [a]}`, want: errorList{forbidden("spec.include")}},
		"include stays inside the source": {change: `spec: {revision: null, files: YQ==, include: [../a]}`, want: errorList{invalid("spec.include[0]")}},
		"the source must be a name":       {change: `spec: {source: A/b}`, want: errorList{invalid("spec.source")}},
		"continue replaces the spec":      {change: `spec: null, continue: abc`},
		"continue excludes the spec":      {change: `continue: abc`, want: errorList{forbidden("spec")}},
		"continue is not a path":          {change: `spec: null, continue: ../other/abc`, want: errorList{invalid("continue")}},
	})
	errs := ValidateDiffRequest(&core.DiffRequest{Spec: core.DiffRequestSpec{Files: make([]byte, protocol.MaxDiffFiles+1)}})
	assert.ErrorContains(t, errs.ToAggregate(), "spec.files: Too long")
}
