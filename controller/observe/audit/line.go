package audit

import (
	"cmp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// maxAsked bounds the name of a tool that does not exist, which is the caller's own text.
const maxAsked = 256

// appendLine encodes by hand because it runs on every call, and so must not allocate.
func appendLine(line []byte, now time.Time, call pool.Invocation, done pool.Completion) []byte {
	via := "local"
	if call.Caller.Network {
		via = "network"
	}
	line = appendTime(line, now)
	line = appendField(line, `,"caller":`, call.Caller.Principal)
	line = appendField(line, `,"via":`, via)
	line = appendField(line, `,"agent":`, call.Caller.Agent)
	line = appendField(line, `,"sessionKey":`, call.Caller.SessionKey)
	line = appendField(line, `,"server":`, call.Server)
	line = appendField(line, `,"tool":`, cmp.Or(call.Tool, call.Asked[:min(len(call.Asked), maxAsked)]))
	line = appendField(line, `,"outcome":`, string(done.Outcome))
	line = append(line, `,"durationMs":`...)
	line = strconv.AppendFloat(line, float64(done.Duration.Microseconds())/1000, 'f', -1, 64)
	return append(line, "}\n"...)
}

// appendGap adds the line that stands for dropped ones.
func appendGap(line []byte, now time.Time, dropped int) []byte {
	line = append(appendTime(line, now), `,"dropped":`...)
	return append(strconv.AppendInt(line, int64(dropped), 10), "}\n"...)
}

func appendTime(line []byte, now time.Time) []byte {
	line = now.UTC().AppendFormat(append(line, `{"time":"`...), time.RFC3339Nano)
	return append(line, '"')
}

func appendField(line []byte, key, value string) []byte {
	// The only error is invalid UTF-8, which has then been replaced.
	line, _ = jsontext.AppendQuote(append(line, key...), value)
	return line
}
