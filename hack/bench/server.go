package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
)

// With one of these as its first argument, this program is a server of a chaos run. The second is the server's tag.
const (
	faultyMarker = "serve-faulty"
	ledgerMarker = "serve-ledger"
)

// describeSelf adds to a tag what the chaos run checks each reply against: which process this is, and its folder.
// Reading those from outside would miss a process that ends just after its reply.
func describeSelf(tag string) (string, error) {
	dir, err := os.Getwd()
	return fmt.Sprintf("%s started=%d dir=%q", tag, find(os.Getpid()).started, dir), err
}

// serveFaulty runs the scripted server with the given flags.
func serveFaulty(tag string, args []string) error {
	tag, err := describeSelf(tag)
	if err != nil {
		return err
	}
	if status := faulty.Main(append(args, "--tag", tag)); status != 0 {
		return fmt.Errorf("the server ended with status %d", status)
	}
	return nil
}

// ledger is a server that loads a file at its start, and saves all of it after each call.
// If two copies overlap, one overwrites what the other has acknowledged.
type ledger struct {
	path    string
	journal string
	tag     string

	mu sync.Mutex // guards ids and the file
	// ids holds the id of each call, one on a line.
	ids []byte
}

type sleepArguments struct {
	ID string `json:"id"`
	Ms int    `json:"ms"`
}

// serveLedger runs a ledger. Its tools, and the flags that it shares with the scripted server, work as they do there.
func serveLedger(tag string, args []string) error {
	l := new(ledger)
	flags := flag.NewFlagSet(ledgerMarker, flag.ContinueOnError)
	flags.StringVar(&l.path, "file", "", "the `file` to load and save")
	flags.StringVar(&l.journal, "journal", "", "append the id of each call to this `file`")
	starts := flags.String("starts", "", "append the pid to this `file` at the start")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := appendLine(*starts, fmt.Sprint(os.Getpid())); err != nil {
		return err
	}
	var err error
	if l.tag, err = describeSelf(tag); err != nil {
		return err
	}
	if l.ids, err = os.ReadFile(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "ledger", Version: "1"}, nil)
	schema := map[string]string{"type": "object"}
	server.AddTool(&mcp.Tool{Name: "whoami", InputSchema: schema}, l.whoami)
	server.AddTool(&mcp.Tool{Name: "sleep", InputSchema: schema}, l.sleep)
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

func (l *ledger) whoami(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	text := fmt.Sprintf("pid=%d tag=%s", os.Getpid(), l.tag)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
}

func (l *ledger) sleep(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args sleepArguments
	if err := json.Unmarshal(request.Params.Arguments, &args); err != nil {
		return nil, err
	}
	if err := appendLine(l.journal, args.ID); err != nil {
		return nil, err
	}
	time.Sleep(time.Duration(args.Ms) * time.Millisecond)
	if err := l.save(args.ID); err != nil {
		return nil, err
	}
	return l.whoami(ctx, request)
}

// save replaces the file by a rename, so that a kill cannot leave half of it. It need not survive a power cut.
func (l *ledger) save(id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids = append(l.ids, id+"\n"...)
	draft := fmt.Sprint(l.path, ".", os.Getpid())
	if err := os.WriteFile(draft, l.ids, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, l.path)
}

// appendLine adds to a file in one write, so that processes can share it.
func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}
