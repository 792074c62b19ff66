package testkit

import (
	"encoding/json"
	"maps"
	"strings"
)

// Reply is the result of a tool call.
type Reply struct {
	Text    string `json:"-"` // of all text content
	IsError bool   `json:"isError"`
	Content []struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		MIMEType string `json:"mimeType"`
		Data     []byte `json:"data"`
	} `json:"content"`
	Structured json.RawMessage `json:"structuredContent"`
	Meta       json.RawMessage `json:"_meta"`
}

// Reply reads a response as a tool's result. A protocol error fails the test.
func (h *Host) Reply(response Message) (reply Reply) {
	h.t.Helper()
	if err := json.Unmarshal(response.Result, &reply); err != nil {
		h.t.Errorf("not a tool's result: %.500s", response.Line)
	}
	for _, content := range reply.Content {
		reply.Text += content.Text
	}
	return reply
}

// Call calls a tool.
func (h *Host) Call(tool string, args Args) Reply {
	h.t.Helper()
	return h.Reply(h.Request("tools/call", Args{"name": tool, "arguments": args}))
}

// Text calls a tool that has to succeed, and returns its text.
func (h *Host) Text(tool string, args Args) string {
	h.t.Helper()
	reply := h.Call(tool, args)
	if reply.IsError {
		h.t.Errorf("%s %.300v failed: %.2000s", tool, args, reply.Text)
	}
	return reply.Text
}

// Fails calls a tool that has to fail with a text that holds every part.
func (h *Host) Fails(tool string, args Args, parts ...string) string {
	h.t.Helper()
	reply := h.Call(tool, args)
	if !reply.IsError {
		h.t.Errorf("%s %.300v did not fail: %.2000s", tool, args, reply.Text)
	}
	Contains(h.t, reply.Text, parts...)
	return reply.Text
}

// Pages follows a call's cursors and returns each page without its ending.
func (h *Host) Pages(tool string, args Args) (pages []string) {
	h.t.Helper()
	next := Args{}
	maps.Copy(next, args)
	for {
		page, cursor := SplitPage(h.Text(tool, next))
		pages = append(pages, page)
		if cursor == "" || cursor == next["cursor"] {
			Equal(h.t, cursor, "")
			return pages
		}
		next["cursor"] = cursor
	}
}

// SplitPage separates a page from the cursor in its ending, if it has one.
func SplitPage(text string) (page, cursor string) {
	end := strings.LastIndex(text, "\n[more: ")
	if end < 0 || !strings.HasSuffix(text, "]") || strings.Contains(text[end+1:], "\n") {
		return text, ""
	}
	_, cursor, _ = strings.Cut(text[end:len(text)-1], "; call again with cursor=")
	return text[:end], cursor
}

// ToolNames returns the names from tools/list.
func (h *Host) ToolNames() (names []string) {
	h.t.Helper()
	var list struct{ Tools []struct{ Name string } }
	if err := json.Unmarshal(h.Request("tools/list", nil).Result, &list); err != nil {
		h.t.Errorf("tools/list: %v", err)
	}
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}
