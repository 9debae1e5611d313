package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	fleetCondition = describeFleet("convoy_fleet_condition", "The current conditions of a Fleet. The value is always 1.", "type", "status", "reason")
	fleetCandidate = describeFleet("convoy_fleet_stage_candidate", "The number of the candidate that a stage of a Fleet has.", "stage", "phase")
	fleetMembers   = describeFleet("convoy_fleet_members", "The number of a Fleet's members in a stage that have a state.", "stage", "state")
)

func describeFleet(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"fleet_namespace", "fleet_name"}, labels...), nil)
}

// AddFleetGauges exports gauges for the state of each Fleet of a shard, for as long as the shard's manager runs.
func AddFleetGauges(m manager.Manager) error {
	return exportWhileRunning(m, &core.Fleet{}, fleetGauges{m.GetCache()})
}

type fleetGauges struct {
	cache client.Reader
}

func (fleetGauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{fleetCondition, fleetCandidate, fleetMembers} {
		out <- desc
	}
}

func (g fleetGauges) Collect(out chan<- prometheus.Metric) {
	var fleets core.FleetList
	if err := g.cache.List(context.Background(), &fleets, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(fleetCondition, err)
	}
	for _, fleet := range fleets.Items {
		// The values are collected by their labels, because a duplicate series would make the whole scrape fail.
		conditions, candidates, members := map[[3]string]int64{}, map[[2]string]int64{}, map[[2]string]int64{}
		for _, c := range fleet.Status.Conditions {
			conditions[[3]string{c.Type, string(c.Status), c.Reason}] = 1
		}
		for _, stage := range fleet.Status.Stages {
			candidates[[2]string{stage.Name, string(stage.Phase)}] = stage.Candidate
		}
		for _, member := range fleet.Status.Members {
			members[[2]string{member.Stage, string(member.State)}]++
		}
		send := func(desc *prometheus.Desc, value int64, labels []string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{fleet.Namespace, fleet.Name}, labels...)...)
		}
		for labels, value := range conditions {
			send(fleetCondition, value, labels[:])
		}
		for labels, value := range candidates {
			send(fleetCandidate, value, labels[:])
		}
		for labels, value := range members {
			send(fleetMembers, value, labels[:])
		}
	}
}
