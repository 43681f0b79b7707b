package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// These stand for the items of a pattern that are not one character.
const (
	classItem   rune = -1
	invalidItem rune = -2
)

var (
	boundsForm    = regexp.MustCompile(`^\{(\d+)(?:,(\d*))?\}`)
	groupNameForm = regexp.MustCompile(`^<([\pL_$][\pL\p{Nd}_$]*)>`)
	numberForm    = regexp.MustCompile(`^[1-9]\d*`)
	codePointForm = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]+)\})`)
	controlForm   = regexp.MustCompile(`^c([A-Za-z])`)
	propertyForm  = regexp.MustCompile(`^[pP]\{(?:(\w+)=)?(\w+)\}`)
)

// binaryProperties are the usual Unicode properties that JavaScript knows beside categories and scripts.
var binaryProperties = strings.Fields(`Any ASCII ASCII_Hex_Digit Alphabetic Assigned Cased Dash Diacritic Emoji
	Emoji_Component Emoji_Modifier Emoji_Modifier_Base Emoji_Presentation Extended_Pictographic Hex_Digit ID_Continue
	ID_Start Ideographic Lowercase Math Regional_Indicator Unified_Ideograph Uppercase White_Space
	XID_Continue XID_Start`)

// checkPattern returns an error unless JavaScript compiles a pattern with the u flag, as validators do.
// Go's own parser cannot tell: it lacks lookaround, and admits escapes and flags that JavaScript refuses.
func checkPattern(pattern string) error {
	p := patternParser{rest: pattern}
	valid := p.disjunction(0) && p.rest == "" && p.highestReference <= p.groups
	for _, name := range p.referencedNames {
		valid = valid && p.names[name]
	}
	if !valid {
		return fmt.Errorf("the pattern %.64q is not valid in JavaScript", pattern)
	}
	return nil
}

// patternParser follows the grammar of ECMA-262 for patterns. Its methods report whether what they read is valid.
type patternParser struct {
	rest             string
	groups           int
	names            map[string]bool
	highestReference int
	referencedNames  []string
}

// take consumes the first of the prefixes with which the rest begins.
func (p *patternParser) take(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if rest, found := strings.CutPrefix(p.rest, prefix); found {
			p.rest = rest
			return true
		}
	}
	return false
}

// match consumes a form, and returns its submatches or nil.
func (p *patternParser) match(form *regexp.Regexp) []string {
	found := form.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

// next consumes one character.
func (p *patternParser) next() rune {
	if p.rest == "" {
		return invalidItem
	}
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *patternParser) disjunction(depth int) bool {
	for p.rest != "" && p.rest[0] != ')' {
		if depth > MaxNesting || !p.term(depth) {
			return false
		}
	}
	return true
}

func (p *patternParser) term(depth int) bool {
	switch {
	case p.take("|", "^", "$", `\b`, `\B`):
		return true
	case p.take("(?=", "(?!", "(?<=", "(?<!"):
		return p.disjunction(depth+1) && p.take(")")
	}
	return p.atom(depth) && p.quantifier()
}

func (p *patternParser) atom(depth int) bool {
	switch r := p.next(); r {
	case '(':
		return p.groupHead() && p.disjunction(depth+1) && p.take(")")
	case '[':
		return p.class()
	case '\\':
		return p.atomEscape()
	default:
		return !strings.ContainsRune("*+?{}]", r)
	}
}

func (p *patternParser) groupHead() bool {
	if p.take("?:") {
		return true
	}
	p.groups++
	if !p.take("?") {
		return true
	}
	name := p.match(groupNameForm)
	if name == nil || p.names[name[1]] {
		return false
	}
	if p.names == nil {
		p.names = map[string]bool{}
	}
	p.names[name[1]] = true
	return true
}

func (p *patternParser) quantifier() bool {
	if strings.HasPrefix(p.rest, "{") {
		bounds := p.match(boundsForm)
		if bounds == nil || bounds[2] != "" && decimal(bounds[1]) > decimal(bounds[2]) {
			return false
		}
	} else if !p.take("*", "+", "?") {
		return true
	}
	p.take("?")
	return true
}

// decimal reads digits. A number that is too large gives the largest int.
func decimal(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}

func (p *patternParser) atomEscape() bool {
	if number := p.match(numberForm); number != nil {
		p.highestReference = max(p.highestReference, decimal(number[0]))
		return true
	}
	if !p.take("k") {
		return p.escape() != invalidItem
	}
	name := p.match(groupNameForm)
	if name != nil {
		p.referencedNames = append(p.referencedNames, name[1])
	}
	return name != nil
}

func (p *patternParser) class() bool {
	p.take("^")
	for !p.take("]") {
		low := p.classAtom()
		if low == invalidItem {
			return false
		}
		isRange := !strings.HasPrefix(p.rest, "-]") && p.take("-")
		if isRange && (low == classItem || p.classAtom() < low) {
			return false
		}
	}
	return true
}

func (p *patternParser) classAtom() rune {
	switch {
	case p.take(`\b`):
		return '\b'
	case p.take(`\-`):
		return '-'
	case p.take(`\`):
		return p.escape()
	}
	return p.next()
}

// escape reads what follows a backslash, and returns the item that it stands for.
func (p *patternParser) escape() rune {
	if p.take("d", "D", "s", "S", "w", "W") {
		return classItem
	}
	if property := p.match(propertyForm); property != nil {
		if !isUnicodeProperty(property[1], property[2]) {
			return invalidItem
		}
		return classItem
	}
	if digits := p.match(codePointForm); digits != nil {
		return p.codePoint(cmp.Or(digits[1:]...))
	}
	if letter := p.match(controlForm); letter != nil {
		return rune(letter[1][0] % ' ')
	}
	r := p.next()
	switch i := strings.IndexRune("fnrtv", r); {
	case i >= 0:
		return rune("\f\n\r\t\v"[i])
	case r == '0' && strings.IndexAny(p.rest, "0123456789") != 0:
		return 0
	case strings.ContainsRune(`^$\.*+?()[]{}|/`, r):
		return r
	}
	return invalidItem
}

// codePoint returns the character with a hexadecimal number. It consumes the second half of a surrogate pair.
func (p *patternParser) codePoint(digits string) rune {
	number, err := strconv.ParseInt(digits, 16, 32)
	if err != nil || number > unicode.MaxRune {
		return invalidItem
	}
	following := []byte(p.rest[:min(len(p.rest), escapeLength)])
	if pair := utf16.DecodeRune(rune(number), escapedRune(following)); pair != utf8.RuneError {
		p.rest = p.rest[escapeLength:]
		return pair
	}
	return rune(number)
}

func isUnicodeProperty(name, value string) bool {
	isCategory := unicode.Categories[value] != nil || unicode.CategoryAliases[value] != ""
	switch name {
	case "":
		return isCategory || slices.Contains(binaryProperties, value)
	case "General_Category", "gc":
		return isCategory
	case "Script", "sc", "Script_Extensions", "scx":
		return unicode.Scripts[value] != nil
	}
	return false
}
