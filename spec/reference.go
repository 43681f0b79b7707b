package spec

import "strings"

// Reference is a ${NAME} or ${NAME:-default} within a string of the config.
type Reference struct {
	// Start and End are its byte offsets.
	Start, End    int
	Name, Default string
	HasDefault    bool
	// Escaped marks $${NAME}, which stands for the text ${NAME}.
	Escaped bool
}

// References finds the references in text. Names are in upper case, so that
// the ${name} of a shell snippet stays text. ${env:NAME} is ${NAME}.
func References(text string) []Reference {
	var found []Reference
	for offset := 0; ; {
		index := strings.Index(text[offset:], "${")
		if index < 0 {
			return found
		}
		ref := Reference{Start: offset + index}
		ref.Escaped = index > 0 && text[ref.Start-1] == '$'
		offset = ref.Start + len("${")
		body := strings.TrimPrefix(text[offset:], "env:")
		rest := strings.TrimLeft(body, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")
		ref.Name = body[:len(body)-len(rest)]
		rest, ref.HasDefault = strings.CutPrefix(rest, ":-")
		if ref.Name == "" || ref.Name[0] <= '9' || !ref.HasDefault && !strings.HasPrefix(rest, "}") {
			continue
		}
		var closed bool
		if ref.Default, rest, closed = strings.Cut(rest, "}"); !closed {
			return found
		}
		if ref.Escaped {
			ref.Start--
		}
		offset = len(text) - len(rest)
		ref.End = offset
		found = append(found, ref)
	}
}
