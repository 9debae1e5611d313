package main

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// measureGrowth compares the time to install a fleet with the time to install a fleet that is ten times as large.
func measureGrowth(ctx context.Context, o *options) error {
	rows := []string{"Releases\tTime\t" + costHeading}
	var costs []cost
	for _, size := range []int{o.fleet, 10 * o.fleet} {
		found, err := benchmarkTool(ctx, o, convoyTool, size)
		if err != nil {
			return err
		}
		costs = append(costs, found.fleet)
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s", size, seconds(found.fleet.duration), found.fleet.formatCells(convoyTool, size)))
	}
	printTable(rows...)
	fmt.Printf("growth=%.1f\n", ratio(costs[1].duration, costs[0].duration))
	return nil
}

// measureObjects compares Releases of 500 and of 5,000 ConfigMaps.
func measureObjects(ctx context.Context, o *options) error {
	const runs = 3
	rows := []string{fmt.Sprintf("Objects\tMedian of %d\t%s", runs, costHeading)}
	var times []timings
	for _, size := range []int{500, 5000} {
		if err := withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
			driver, err := e.setUpConvoy(ctx)
			if err != nil {
				return err
			}
			log.Printf("Releases of %d objects", size)
			t := driver.toolFor(manyObjects(size))
			var each timings
			measured, err := e.measure(ctx, convoyTool, runs, func(ctx context.Context) (err error) {
				each, err = t.installOneByOne(ctx, names("many", runs))
				return err
			})
			if err != nil {
				return err
			}
			times = append(times, each)
			rows = append(rows, fmt.Sprintf("%d\t%s\t%s", size, seconds(each.median()), measured.formatCells(convoyTool, runs)))
			return e.checkCount(ctx, configMapKind, runs*size)
		}); err != nil {
			return err
		}
	}
	printTable(rows...)
	fmt.Printf("objects=%.1f\n", ratio(times[1].median(), times[0].median()))
	return nil
}

// manyObjects returns a chart that renders the given number of ConfigMaps.
func manyObjects(count int) core.HelmContent {
	values := &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"objects":%d}`, count)}
	return core.HelmContent{Path: "charts/many", Values: []core.HelmValues{{Type: core.ValuesInline, Inline: values}}}
}
