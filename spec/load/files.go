package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// file is one reading of a file: its text and documents, or why it has none.
type file struct {
	text      string
	documents []*document.Node
	problem   spec.Problem
}

func (f file) ok() bool      { return f.problem.Message == "" }
func (f file) missing() bool { return f.problem.Kind == spec.MissingFile }

// note records that path was read or looked for.
func (l *loader) note(path string) {
	if !l.noted[path] {
		l.noted[path] = true
		l.cfg.Inputs = append(l.cfg.Inputs, path)
	}
}

// ReadFile returns the bytes of a regular file, and at most one more than document.MaxSize.
// It never waits on a pipe or a device.
func ReadFile(path string) ([]byte, error) {
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() && path != os.DevNull {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), document.MaxSize)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(opened, document.MaxSize+1))
	return content.Bytes(), err
}

// text reads and decodes a file, and adds it to the inputs and the hash.
func (l *loader) text(path string) (string, error) {
	l.note(path)
	content, replaced := l.overlay[path]
	if !replaced {
		var err error
		if content, err = ReadFile(path); err != nil {
			return "", unreadable(path, err)
		}
	}
	l.contents[path] = content
	fmt.Fprintf(l.digest, "%q %d\n", path, len(content))
	l.digest.Write(content)
	return document.Decode(path, content)
}

func unreadable(path string, err error) spec.Problem {
	at := spec.Position{File: path}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return spec.Problem{Position: at, Kind: spec.MissingFile, Message: "it does not exist", Remedy: "create it, or correct the path"}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return spec.Problem{Position: at, Message: "it cannot be read: " + err.Error(), Remedy: "check the path, its owner and its mode"}
}

func asProblem(err error) spec.Problem {
	if problem, ok := errors.AsType[spec.Problem](err); ok {
		return problem
	}
	return spec.Problem{Message: err.Error()}
}

// read returns the present state of a file. Each file is read once, so that one load sees one state.
func (l *loader) read(path string) file {
	found, ok := l.files[path]
	if !ok {
		if text, err := l.text(path); err != nil {
			found = file{problem: asProblem(err)}
		} else {
			found = parse(path, text)
		}
		l.files[path] = found
	}
	return found
}

func parse(path, text string) file {
	documents, err := document.Parse(path, text)
	if err != nil {
		return file{problem: asProblem(err)}
	}
	if !slices.ContainsFunc(documents, func(root *document.Node) bool { return !root.Absent() }) {
		return file{text: text, problem: spec.Problem{Position: spec.Position{File: path}, Kind: spec.MissingFile, Message: "it is empty", Remedy: "restore its content, or write {} to mean that it defines nothing"}}
	}
	return file{text: text, documents: documents}
}

// use offers accept the file as it is and, failing that, as it last was good. It says whether either was taken.
func (l *loader) use(path string, accept func(file) bool) bool {
	current := l.read(path)
	if !current.ok() {
		l.report(current.problem)
	} else if accept(current) {
		l.remember(path).Text = current.text
		return true
	}
	text := l.previous.record(path).Text
	if text == "" {
		return false
	}
	l.remember(path).Text = text
	last := parse(path, text)
	return last.ok() && text != current.text && accept(last)
}

// only returns the one document of a file that may not hold several.
func (l *loader) only(f file) *document.Node {
	documents := slices.DeleteFunc(slices.Clone(f.documents), (*document.Node).Absent)
	if len(documents) > 1 {
		l.report(spec.Problem{Position: documents[1].Position, Message: "a second YAML document starts here", Remedy: "join the documents, or put MCPServer manifests in a --manifests folder"})
		return nil
	}
	return documents[0]
}

// list returns the names in a folder that do not start with a dot, in order.
func (l *loader) list(folder string) ([]string, error) {
	l.note(folder)
	var names []string
	if _, replaced := l.overlay[folder]; replaced {
		for path := range l.overlay {
			if filepath.Dir(path) == folder {
				names = append(names, filepath.Base(path))
			}
		}
		slices.Sort(names)
		return names, nil
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
