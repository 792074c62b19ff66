package bridge

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Result is what a call returns.
type Result struct {
	Text    string
	Images  []Image
	IsError bool

	// More says that Text is one page, cut by the handler itself.
	More *More
	// Whole exempts Text from the output budget.
	Whole bool
	// Structured is the object promised by an OutputSchema. Such a result is never cut.
	Structured JSON
	// Usage goes to the result's _meta and to the audit log.
	Usage *Usage
	// Relayed is a mounted server's result, which a host receives in place of the fields above.
	Relayed Object
}

// Image is a picture for the model to see.
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// Usage is what a model consumed on a call's behalf.
type Usage struct {
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
	Steps        int `json:"steps"`
	// OutOfSteps marks a best answer, given because no step was left.
	OutOfSteps bool `json:"outOfSteps,omitzero"`
}

const usageMetaKey = "mcpbridge/usage"

// Text returns a result of plain text.
func Text(text string) Result { return Result{Text: text} }

// Textf returns a result of formatted text.
func Textf(format string, args ...any) Result { return Text(fmt.Sprintf(format, args...)) }

// encode returns the result as tools/call gives it.
func (r *Result) encode() Object {
	if r.Relayed != nil {
		return r.Relayed
	}
	content := append(make([]byte, 0, len(r.Text)+len(r.Text)/8+64), '[')
	if r.Text != "" || len(r.Images) == 0 {
		content = append(jsonrpc.AppendString(append(content, `{"type":"text","text":`...), r.Text), "},"...)
	}
	for _, image := range r.Images {
		content = jsonrpc.AppendString(append(content, `{"type":"image","mimeType":`...), image.MIMEType)
		content = append(base64.StdEncoding.AppendEncode(append(content, `,"data":"`...), image.Data), `"},`...)
	}
	content[len(content)-1] = ']'
	result := Object{{Name: "content", Value: content}}.With("structuredContent", r.Structured)
	if r.IsError {
		result = result.With("isError", jsonrpc.Bool(true))
	}
	if r.Usage != nil {
		result = result.With("_meta", Object{}.With(usageMetaKey, jsonrpc.MustMarshal(r.Usage)).Encode())
	}
	return result
}

// unpack fills Text, Images and Structured from a relayed result, for callers that are no host.
func (r *Result) unpack() {
	var texts []string
	for _, item := range r.Relayed.Array("content") {
		block, _ := jsonrpc.ParseObject(item)
		var image Image
		switch kind := block.Text("type"); {
		case kind == "text":
			texts = append(texts, block.Text("text"))
		case kind == "image" && jsonrpc.Unmarshal(item, &image) == nil:
			r.Images = append(r.Images, image)
		case kind == "resource" && block.Object("resource").Get("text") != nil:
			texts = append(texts, block.Object("resource").Text("text"))
		default:
			about := append(block.Only("uri", "mimeType"), block.Object("resource").Only("uri", "mimeType")...)
			texts = append(texts, fmt.Sprintf("[%s %s]", kind, about.Encode()))
		}
	}
	r.Structured = r.Relayed.Get("structuredContent")
	if r.Text = strings.Join(texts, "\n"); r.Text == "" {
		r.Text = string(r.Structured)
	}
}
