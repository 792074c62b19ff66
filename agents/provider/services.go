package provider

import (
	_ "embed"
	"slices"
	"strings"
)

// catalog has a line for each OpenAI-compatible provider of models.dev: its
// id, base URL and variables. scripts/refresh-providers.sh writes it.
//
//go:embed catalog.tsv
var catalog string

// service is a provider known by name.
type service struct {
	name      string
	base      string // may hold ${VARIABLES}
	variables string // comma-separated: those that may hold the key, besides <NAME>_API_KEY
	model     string // the default
}

// services come before the catalog, and have default models.
var services = [...]service{
	{"openai", "https://api.openai.com/v1", "", "gpt-5.6-terra"},
	{"anthropic", "https://api.anthropic.com/v1", "", "claude-sonnet-5-6"},
	{"gemini", "https://generativelanguage.googleapis.com/v1beta", "GOOGLE_API_KEY", "gemini-flash-latest"},
	{"deepseek", "https://api.deepseek.com", "", "deepseek-flash"},
	{"grok", "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.3"},
	{"groq", "https://api.groq.com/openai/v1", "", "openai/gpt-oss-120b"},
	{"mistral", "https://api.mistral.ai/v1", "", "mistral-large-latest"},
	{"cohere", "https://api.cohere.com/compatibility/v1", "", "command-a-plus-05-2026"},
	{"together", "https://api.together.xyz/v1", "", "openai/gpt-oss-120b"},
	{"fireworks", "https://api.fireworks.ai/inference/v1", "", "accounts/fireworks/models/gpt-oss-120b"},
	{"openrouter", "https://openrouter.ai/api/v1", "", "openrouter/auto"},
	{"cerebras", "https://api.cerebras.ai/v1", "", "gpt-oss-120b"},
	{"kimi", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "kimi-k2.6"},
	{"huggingface", "https://router.huggingface.co/v1", "HF_TOKEN", "openai/gpt-oss-120b"},
	{"qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "qwen-plus"},
	{"ollama", "http://localhost:11434/v1", "", "qwen3"},
	{"lmstudio", "http://localhost:1234/v1", "", ""},
	{"vllm", "http://localhost:8000/v1", "", ""},
	{"llamacpp", "http://localhost:8080/v1", "", ""},
}

// Canonical returns the one name of a provider that goes by several. The default is openai.
func Canonical(name string) string {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "":
		return "openai"
	case "google":
		return "gemini"
	case "xai":
		return "grok"
	case "togetherai":
		return "together"
	case "llama.cpp":
		return "llamacpp"
	}
	return name
}

func findService(name string) (service, bool) {
	if i := slices.IndexFunc(services[:], func(s service) bool { return s.name == name }); i >= 0 {
		return services[i], true
	}
	for line := range strings.Lines(catalog) {
		if id, rest, _ := strings.Cut(strings.TrimSpace(line), "\t"); id == name {
			base, variables, _ := strings.Cut(rest, "\t")
			return service{name: name, base: base, variables: variables}, true
		}
	}
	return service{name: name}, false
}

// ownServer reports whether the user runs the service, which then needs no key and can be asked for its model.
func (s service) ownServer() bool {
	return s.base == "" || strings.HasPrefix(s.base, "http://")
}

// keyVariables lists where the key may be, in order.
func (s service) keyVariables() []string {
	names := []string{strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(s.name)) + "_API_KEY"}
	for name := range strings.SplitSeq(s.variables, ",") {
		isAddress := strings.Contains(s.base, "${"+name+"}") || strings.HasSuffix(name, "_ENDPOINT")
		if name != "" && !isAddress && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
