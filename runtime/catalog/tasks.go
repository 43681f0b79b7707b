package catalog

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// asPlainTool returns a definition that does not require a task. The connection follows the task of such a tool,
// so agents must call it plainly, and SDK clients refuse to do that while the definition says otherwise.
func asPlainTool(raw jsontext.Value) jsontext.Value {
	if !bytes.Contains(raw, []byte("taskSupport")) {
		return raw
	}
	tool, _ := wire.ParseObject(raw)
	execution := tool.Object("execution")
	if execution.Text("taskSupport") != "required" {
		return raw
	}
	return wire.Replace(raw, "execution", execution.With("taskSupport", wire.Quote("forbidden")).JSON())
}
