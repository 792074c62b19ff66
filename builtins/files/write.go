package files

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content" audit:"size"`
}

func (w *workspace) writeTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "write_file",
		Description: "Create a file and its folders, or replace one whole, keeping its encoding and line endings. Prefer edit_file for a part.",
	}, exclusively(w, w.write))
}

func (w *workspace) write(ctx context.Context, args writeArgs) (string, error) {
	place, err := w.roots.Resolve(args.Path, sandbox.Writing)
	switch {
	case err != nil:
	case place.Info != nil:
		err = mustBeFile(args.Path, place.Info)
	case args.Path == "" || os.IsPathSeparator(args.Path[len(args.Path)-1]):
		err = fmt.Errorf("%s names a folder; write a file in it, and the folder is made", args.Path)
	}
	if err != nil {
		return "", err
	}
	old, err := w.openOriginal(ctx, place, maxEditSize)
	if err != nil {
		return "", about(args.Path, err)
	}
	defer old.close()
	raw, kept, err := inStyleOf(old.raw, args.Content)
	if err == nil {
		err = w.undo.Replace(ctx, "write", old.Target, bytes.NewReader(raw), old.file, nil)
	}
	verb := "Replaced"
	if old.Info == nil {
		verb = "Created"
	}
	size := strings.Join(append([]string{count(len(raw), "byte")}, kept...), ", still ")
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s).\n%s", verb, w.show(place.Path), size, old.linkNote())), about(args.Path, err)
}

// inStyleOf spells content as the old file was spelled, and names what that changed.
func inStyleOf(old []byte, content string) (raw []byte, kept []string, err error) {
	document, isText := parseDocument(old)
	if !isText || content == "" {
		return []byte(content), nil, nil
	}
	if document.usesCRLF() && strings.Contains(content, "\n") && !strings.Contains(content, "\r\n") {
		content, kept = strings.ReplaceAll(content, "\n", "\r\n"), append(kept, "CRLF")
	}
	switch {
	case document.wide != nil:
		kept = append(kept, "UTF-16")
	case document.legacy:
		kept = append(kept, "Windows-1252")
	case document.mark != "":
		kept = append(kept, "with a byte-order mark")
	}
	if document.mark != "" {
		content = strings.TrimPrefix(content, utf8Mark)
	}
	raw, err = document.encode([]byte(document.mark), content)
	return raw, kept, err
}
