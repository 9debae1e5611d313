// Package backoff computes the delay before a retry.
package backoff

import "time"

// Delay returns the time to wait after a number of consecutive failures. The delay is initial after the first failure, and is
// multiplied by factor after each further failure. It never exceeds longest.
func Delay(initial, longest time.Duration, factor, failures int) time.Duration {
	delay := initial
	for ; failures > 1 && factor > 1; failures-- {
		if delay > longest/time.Duration(factor) {
			return longest
		}
		delay *= time.Duration(factor)
	}
	return min(delay, longest)
}
