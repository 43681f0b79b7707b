package express

import (
	"bufio"
	"bytes"
	"net/http"
	"strings"
)

// MaxRequest bounds a request in the lane, head and body together. A larger one is the server's.
const MaxRequest = 8 << 10

var (
	endOfHead  = []byte("\r\n\r\n")
	post       = []byte("POST /")
	lengthName = []byte("\r\ncontent-length: ")
)

// head is a parsed request head. It stands for every head that differs from it only in the digits of Content-Length.
type head struct {
	request       *http.Request
	before, after []byte
}

// match returns the size of the head at the start of data and that of its body, or zeros if it is another head.
func (h *head) match(data []byte) (size, length int) {
	rest, ok := bytes.CutPrefix(data, h.before)
	if !ok || h.request == nil {
		return 0, 0
	}
	digits := 0
	for ; digits < len(rest) && '0' <= rest[digits] && rest[digits] <= '9' && length <= MaxRequest; digits++ {
		length = 10*length + int(rest[digits]-'0')
	}
	if digits == 0 || !bytes.HasPrefix(rest[digits:], h.after) {
		return 0, 0
	}
	return len(h.before) + digits + len(h.after), length
}

// parseHead reads a whole head. It reports false for any that leaves the least doubt about where the request ends, or that the server might refuse.
func parseHead(text []byte) (head, bool) {
	for i, b := range text {
		if b >= 0x7f || b < ' ' && b != '\r' && b != '\n' || (b == '\n') != (i > 0 && text[i-1] == '\r') || b == ' ' && i > 0 && text[i-1] == '\n' {
			return head{}, false
		}
	}
	request, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(text), len(text)))
	if err != nil || request.Proto != "HTTP/1.1" || request.Close || len(request.TransferEncoding) > 0 || !plainHost(request.Host) {
		return head{}, false
	}
	for name := range request.Header {
		if name == "Expect" || name == "Upgrade" || strings.Contains(name, " ") {
			return head{}, false
		}
	}
	lower := bytes.ToLower(text)
	start := bytes.Index(lower, lengthName) + len(lengthName)
	if start < len(lengthName) || bytes.Count(lower, lengthName[:len(lengthName)-1]) != 1 {
		return head{}, false
	}
	delete(request.Header, "Content-Length") // It would be wrong for the next request. Request.ContentLength is set for each.
	text = bytes.Clone(text)
	return head{request: request, before: text[:start], after: text[start+bytes.IndexByte(text[start:], '\r'):]}, true
}

func plainHost(host string) bool {
	return host != "" && strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") == ""
}
