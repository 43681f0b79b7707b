package daemon_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// A Go program can embed the controller and add a server of its own, with no subprocess or socket.
// With Options.Network set, agents reach it on the port too, beside the servers of the config.
func Example_inProcess() {
	type greeting struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(_ context.Context, _ *mcp.CallToolRequest, in greeting) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello, " + in.Name}}}, nil, nil
	})

	stateDir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(stateDir)
	ctx, stop := context.WithCancel(context.Background())
	controller, err := daemon.New(ctx, daemon.Options{
		Sources:   load.Sources{StateDir: stateDir, Config: filepath.Join(stateDir, "openclaw.json")},
		InProcess: map[string]*mcp.Server{"greeter": server},
	})
	if err != nil {
		log.Panic(err)
	}
	stopped := make(chan error)
	go func() { stopped <- controller.Start(ctx) }()

	result, err := controller.Client().Invoke(ctx, control.Invocation{Tool: "greeter__greet", Args: []byte(`{"name":"Ada"}`)})
	fmt.Println(string(result), err)
	stop()
	fmt.Println(<-stopped)
	// Output:
	// {"content":[{"type":"text","text":"Hello, Ada"}]} <nil>
	// <nil>
}
