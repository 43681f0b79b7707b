package express

import (
	"bufio"
	"bytes"
	"net/http"
	"strings"
)

// MaxRequest limits the size of a request in the lane, head and body together. A larger one goes to the http.Server.
const MaxRequest = 8 << 10

// hostCharacters are those that the lane accepts in a Host header, after lowering its case.
const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]"

var (
	endOfHead  = []byte("\r\n\r\n")
	postPrefix = []byte("POST /")
	// contentLengthName begins the header's line, in lower case.
	contentLengthName = []byte("\r\ncontent-length:")
)

// head is a parsed request line with its headers.
// It stands for every head that differs from it only in the digits of Content-Length.
type head struct {
	request *http.Request
	// beforeLength and afterLength are the head's text on each side of those digits.
	beforeLength []byte
	afterLength  []byte
}

// match returns the size of the head at the start of data and that of its body.
// It returns zeros unless data begins with the whole of a head that h stands for.
func (h *head) match(data []byte) (headSize, bodySize int) {
	rest, ok := bytes.CutPrefix(data, h.beforeLength)
	if !ok || h.request == nil {
		return 0, 0
	}
	digits := 0
	for _, b := range rest {
		// Stopping past MaxRequest keeps the number from overflowing.
		if b < '0' || b > '9' || bodySize > MaxRequest {
			break
		}
		bodySize = 10*bodySize + int(b-'0')
		digits++
	}
	if digits == 0 || !bytes.HasPrefix(rest[digits:], h.afterLength) {
		return 0, 0
	}
	return len(h.beforeLength) + digits + len(h.afterLength), bodySize
}

// mayBePost reports whether data begins a POST, or is too short to tell.
func mayBePost(data []byte) bool {
	n := min(len(data), len(postPrefix))
	return bytes.Equal(data[:n], postPrefix[:n])
}

// parseHead parses a whole head. It reports false for one that leaves any doubt about where
// the request ends, or that the http.Server might refuse.
func parseHead(text []byte) (head, bool) {
	if !isPlainText(text) {
		return head{}, false
	}
	request, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(text), len(text)))
	if err != nil || !isPlainRequest(request) {
		return head{}, false
	}
	start, end, ok := findContentLength(text)
	if !ok {
		return head{}, false
	}
	// The header would be wrong for the next request. Request.ContentLength is set for each one.
	delete(request.Header, "Content-Length")
	text = bytes.Clone(text)
	return head{
		request:      request,
		beforeLength: text[:start],
		afterLength:  text[end:],
	}, true
}

// isPlainText reports whether a head consists of lines of printable ASCII that each end in CRLF,
// and has no header that is folded over several lines.
func isPlainText(text []byte) bool {
	var previous byte
	for _, b := range text {
		printable := ' ' <= b && b <= '~'
		switch {
		case !printable && b != '\r' && b != '\n':
			return false
		case previous == '\r' && b != '\n': // A bare CR.
			return false
		case previous != '\r' && b == '\n': // A bare LF.
			return false
		case previous == '\n' && b == ' ': // A folded header.
			return false
		}
		previous = b
	}
	return true
}

// isPlainRequest reports whether a request is HTTP/1.1 with keep-alive, and needs no feature of the http.Server.
func isPlainRequest(request *http.Request) bool {
	if request.Proto != "HTTP/1.1" || request.Close || len(request.TransferEncoding) > 0 {
		return false
	}
	for name := range request.Header {
		if name == "Expect" || name == "Upgrade" || strings.Contains(name, " ") {
			return false
		}
	}
	return request.Host != "" && strings.Trim(strings.ToLower(request.Host), hostCharacters) == ""
}

// findContentLength returns the bounds of the value of Content-Length in a whole head.
// It reports false unless the header occurs exactly once, with a space after its colon.
func findContentLength(text []byte) (start, end int, ok bool) {
	lower := bytes.ToLower(text)
	if bytes.Count(lower, contentLengthName) != 1 {
		return 0, 0, false
	}
	afterColon := bytes.Index(lower, contentLengthName) + len(contentLengthName)
	if text[afterColon] != ' ' {
		return 0, 0, false
	}
	start = afterColon + 1
	end = start + bytes.IndexByte(text[start:], '\r')
	return start, end, true
}
