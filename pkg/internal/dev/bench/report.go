package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// printTable prints rows whose cells are separated by tabs.
func printTable(rows ...string) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "\n%s\n\n", strings.Join(rows, "\n"))
	out.Flush()
}

func seconds(duration time.Duration) string {
	if duration < 10*time.Second {
		return fmt.Sprintf("%.2f s", duration.Seconds())
	}
	return fmt.Sprintf("%.1f s", duration.Seconds())
}

func milliseconds(duration time.Duration) string {
	return fmt.Sprintf("%d ms", duration.Round(time.Millisecond).Milliseconds())
}

func mebibytes(bytes int) string {
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func ratio(a, b time.Duration) float64 {
	return a.Seconds() / b.Seconds()
}

const costHeading = "CPU each\tKubernetes' CPU each\tWrites each\tPeak memory\tStolen"

// formatCells returns the table cells for the columns in costHeading.
func (c cost) formatCells(tool string, releases int) string {
	each := time.Duration(releases)
	return fmt.Sprintf("%s\t%s\t%.1f\t%s\t%.0f%%", milliseconds(c.used.of(tool).cpu/each), milliseconds(c.used.of(kubernetesTool).cpu/each),
		float64(c.allWrites())/float64(releases), mebibytes(c.used.of(tool).resident), 100*c.stolen)
}

func (o *options) showBreakdown(measured cost, releases int) {
	if !o.breakdown {
		return
	}
	rows := []string{"Program\tCPU\tMemory"}
	for _, program := range slices.Sorted(maps.Keys(measured.used)) {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", program, seconds(measured.used[program].cpu), mebibytes(measured.used[program].resident)))
	}
	rows = append(rows, "", "Write\tFor each release")
	for _, write := range slices.Sorted(maps.Keys(measured.writes)) {
		rows = append(rows, fmt.Sprintf("%s\t%.2f", write, float64(measured.writes[write])/float64(releases)))
	}
	printTable(rows...)
}

// bound says on which side of a target a value should be.
type bound string

const (
	atMost  bound = "at most"
	atLeast bound = "at least"
)

// printTarget prints whether a value meets its target. A missed target does not fail the benchmark.
func printTarget(title string, value float64, side bound, target float64) {
	fmt.Println(describeTarget(title, value, side, target))
}

func describeTarget(title string, value float64, side bound, target float64) string {
	result := "missed"
	if side == atMost && value <= target || side == atLeast && value >= target {
		result = "met"
	}
	return fmt.Sprintf("%s: %.2f (target: %s %g, %s)", title, value, side, target, result)
}
