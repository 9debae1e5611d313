package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// chainLength is the number of Releases in a chain.
const chainLength = 10

// measureChain compares the time to install a chain of dependent Releases with the time to install one Release.
func measureChain(ctx context.Context, o *options) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		log.Printf("One Release and a chain of %d, %d times each", chainLength, singleInstalls)
		// The two cases take turns, so that a slow period of the machine affects both.
		byLength := map[int]timings{}
		for round := range singleInstalls {
			for _, length := range []int{1, chainLength} {
				took, err := timeEach(ctx, []string{fmt.Sprintf("chain-%d-of-%d", round, length)}, installInterval, func(prefix string) error {
					return driver.installChain(ctx, names(prefix, length))
				})
				if err != nil {
					return err
				}
				byLength[length] = append(byLength[length], took...)
			}
		}
		if err := e.checkInstalled(ctx, singleInstalls*(1+chainLength)); err != nil {
			return err
		}
		one, chain := byLength[1], byLength[chainLength]
		slices.Sort(one)
		slices.Sort(chain)
		printTable("One Release\t"+one.formatQuartiles(), fmt.Sprintf("A chain of %d Releases\t%s", chainLength, chain.formatQuartiles()))
		printTarget("A chain, times one Release", ratio(chain.median(), one.median()), atMost, 15)
		fmt.Printf("chain=%.1f\n", ratio(chain.median(), one.median()))
		return nil
	})
}

// installChain creates Releases that each depend on the previous one. It checks the order of their Jobs, so that convoy cannot
// appear fast by not waiting.
func (d *convoyDriver) installChain(ctx context.Context, releases []string) error {
	d.dependsOn = map[string][]core.Dependency{}
	for i, release := range releases[1:] {
		d.dependsOn[release] = []core.Dependency{{Name: releases[i]}}
	}
	if err := d.tool().install(ctx, releases...); err != nil {
		return err
	}
	for i, release := range releases[1:] {
		if err := d.jobs.checkOrder(releases[i]+"-smoke", release+"-migrate"); err != nil {
			return err
		}
	}
	return nil
}
