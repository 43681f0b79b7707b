package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// workload is one experiment. Each run starts its subject afresh.
type workload struct {
	name, about string
	// suits says which subjects can do it. Nil means all.
	suits func(*subject) bool
	run   func(*bench, *subject) ([]figure, error)
}

// figure is one result of a run: a number, or a verdict in words.
type figure struct {
	label   string
	value   float64
	verdict string
	// rate marks a figure of which more is better.
	rate bool
}

func cost(label string, value float64) figure { return figure{label: label, value: value} }

func rate(label string, value float64) figure { return figure{label: label, value: value, rate: true} }

func millis(label string, d time.Duration) figure {
	return cost(label+", ms", float64(d)/float64(time.Millisecond))
}

func micros(label string, d time.Duration) figure {
	return cost(label+", µs", float64(d)/float64(time.Microsecond))
}

func verdict(label string, good bool, yes, no string) figure {
	if good {
		return figure{label: label, verdict: yes}
	}
	return figure{label: label, verdict: no}
}

// column holds what one subject did in all rounds of a workload.
type column struct {
	figures []figure
	failed  bool
}

// report runs the workloads and prints each one's rows as it ends. Only a failure of ours is an error.
func (b *bench) report(out io.Writer, workloads []workload) error {
	head := []string{"Workload", "Figure"}
	for _, s := range b.subjects {
		head = append(head, s.Name)
	}
	if len(b.subjects) > 1 {
		head = append(head, "Ours against the best")
	}
	fmt.Fprintf(out, "Medians of %d rounds; loads run for %s. A ratio above 1 favours openclaw.\n\n| %s |\n|%s\n",
		b.rounds, b.duration, strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	var failed []string
	for _, w := range workloads {
		columns := b.alternate(w)
		for _, row := range rows(columns) {
			fmt.Fprintf(out, "| %s | %s |\n", w.name, strings.Join(row, " | "))
		}
		if columns[0].failed {
			failed = append(failed, w.name)
		}
	}
	if len(failed) > 0 {
		return errors.New("openclaw failed " + strings.Join(failed, ", "))
	}
	return nil
}

// alternate lets the subjects take turns, and another go first in each round, so that drift favours none.
func (b *bench) alternate(w workload) []column {
	columns := make([]column, len(b.subjects))
	for round := range b.rounds {
		for turn := range b.subjects {
			i := (round + turn) % len(b.subjects)
			s, c := b.subjects[i], &columns[i]
			if c.failed || w.suits != nil && !w.suits(s) {
				continue
			}
			figures, err := w.run(b, s)
			if c.figures = append(c.figures, figures...); err != nil {
				*c = column{failed: true}
				fmt.Fprintf(os.Stderr, "%s on %s: %v\n", w.name, s.Name, err)
			}
		}
	}
	return columns
}

func rows(columns []column) [][]string {
	var labels []string
	for _, c := range columns {
		for _, f := range c.figures {
			if !slices.Contains(labels, f.label) {
				labels = append(labels, f.label)
			}
		}
	}
	if len(labels) == 0 {
		labels = []string{""}
	}
	var table [][]string
	for _, label := range labels {
		row, medians := []string{label}, []figure{}
		for _, c := range columns {
			f := c.median(label)
			row, medians = append(row, cmp.Or(f.verdict, number(f))), append(medians, f)
		}
		if len(columns) > 1 {
			row = append(row, ratio(medians[0], medians[1:]))
		}
		table = append(table, row)
	}
	return table
}

// median gives words if any round did, so that a bad round cannot hide behind good ones.
func (c column) median(label string) figure {
	var (
		middle   figure
		values   []float64
		verdicts []string
	)
	for _, f := range c.figures {
		if f.label != label {
			continue
		}
		if middle = f; f.verdict == "" {
			values = append(values, f.value)
		} else if !slices.Contains(verdicts, f.verdict) {
			verdicts = append(verdicts, f.verdict)
		}
	}
	switch {
	case c.failed:
		return figure{verdict: "failed"}
	case len(verdicts) > 0:
		return figure{verdict: strings.Join(verdicts, " / ")}
	case len(values) == 0:
		return figure{verdict: "n/a"}
	}
	middle.value = median(values)
	return middle
}

func median[T ~float64 | ~int64](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// number keeps three significant digits of a small value.
func number(f figure) string {
	size := math.Abs(f.value)
	if size >= 100 || size == math.Trunc(size) {
		return strconv.FormatFloat(f.value, 'f', 0, 64)
	}
	return strconv.FormatFloat(f.value, 'g', 3, 64)
}

func ratio(ours figure, peers []figure) string {
	worst := math.Inf(1)
	for _, peer := range peers {
		switch {
		case ours.verdict != "" || peer.verdict != "" || ours.value <= 0:
		case ours.rate:
			worst = min(worst, ours.value/peer.value)
		default:
			worst = min(worst, peer.value/ours.value)
		}
	}
	if math.IsInf(worst, 1) {
		return ""
	}
	return fmt.Sprintf("%.2fx", worst)
}
