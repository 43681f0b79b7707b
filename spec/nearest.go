package spec

import "strings"

// Nearest returns the name that a mistyped one most likely meant, or "" if none is close.
func Nearest(typed string, names []string) string {
	best, least := "", min(3, 1+len(typed)/4)+1
	for _, name := range names {
		if gap := len(name) - len(typed); gap < least && -gap < least {
			if d := Distance(strings.ToLower(typed), strings.ToLower(name)); d < least {
				best, least = name, d
			}
		}
	}
	return best
}

// Distance counts the slips between two texts: a byte added, left out, changed, or swapped with its neighbour.
func Distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			if row[j+1] = min(last[j+1], row[j], last[j]) + 1; a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
