// Package stats sums up samples.
package stats

import (
	"math"
	"slices"
	"time"
)

// Quantile is the least sample that a share q of them do not exceed.
func Quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[max(0, int(math.Ceil(q*float64(len(samples))))-1)]
}

// Median is the middle sample, or the lower of the two.
func Median(samples []float64) float64 { return Quantile(samples, 0.5) }

// MS is a duration in milliseconds.
func MS(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// MB is a size from /proc, which counts in KiB, in millions of bytes.
func MB(kibibytes int) float64 { return float64(kibibytes) * 1024 / 1e6 }
