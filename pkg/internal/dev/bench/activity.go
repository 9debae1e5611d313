package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// activity counts the work of convoy that does not appear in the audit log as a write.
type activity struct {
	polls   int
	renders uint64
}

func (e *environment) activity(ctx context.Context) (activity, error) {
	gitLog, logErr := os.ReadFile(filepath.Join(e.Dir, "logs", "git.log"))
	renders, err := e.renders(ctx)
	return activity{bytes.Count(gitLog, []byte("/info/refs")), renders}, errors.Join(logErr, err)
}

// renders reads the number of renders from the controller manager's metrics.
func (e *environment) renders(ctx context.Context) (uint64, error) {
	var ports struct{ ControllerManager struct{ Metrics int } }
	stored, err := os.ReadFile(filepath.Join(e.Dir, "ports.json"))
	if err == nil {
		err = json.Unmarshal(stored, &ports)
	}
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", ports.ControllerManager.Metrics), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	series := families["convoy_render_duration_seconds"].GetMetric()
	if len(series) != 1 {
		return 0, errors.Join(errors.New("the controller manager does not report exactly one series of convoy_render_duration_seconds"), err)
	}
	return series[0].GetHistogram().GetSampleCount(), nil
}
