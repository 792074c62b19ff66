package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// ErrInvalid is wrapped by the error for a Config that no environment could make work.
var ErrInvalid = errors.New("invalid provider")

// Config chooses a model. The zero value is OpenAI's default one, with the key in OPENAI_API_KEY.
type Config struct {
	// Name is a known provider's. With a BaseURL, any other name is a server of chat completions.
	Name  string
	Model string
	// BaseURL may lack its /v1. One that ends in /chat/completions, /responses
	// or /messages is used as it is, in that format.
	BaseURL string
	// APIKey defaults to the provider's variable.
	APIKey string
	// Getenv defaults to os.Getenv.
	Getenv func(name string) string
}

// New returns the model that config names. It makes no request.
func New(config Config) (Provider, error) {
	if config.Getenv == nil {
		config.Getenv = os.Getenv
	}
	known, found := findService(Canonical(config.Name))
	if !found && config.BaseURL == "" {
		return nil, fmt.Errorf("%w %q: --provider takes openai, anthropic, gemini, ollama or another known name, or any name together with --base-url", ErrInvalid, config.Name)
	}
	base, err := config.base(known)
	if err != nil {
		return nil, err
	}
	c := &client{name: known.name, host: base.Host, key: strings.TrimSpace(config.APIKey), keySource: "--api-key"}
	variables := known.keyVariables()
	for _, variable := range variables {
		if c.key == "" {
			c.key, c.keySource = strings.TrimSpace(config.Getenv(variable)), variable
		}
	}
	redact.Add(c.key)
	redact.AddURL(config.BaseURL)
	if c.key == "" {
		if c.keySource = variables[0]; !known.ownServer() {
			return nil, missingKey(known.name, variables, config.BaseURL != "")
		}
	}
	c.model, c.asksForModel = cmp.Or(config.Model, known.model), config.Model == "" && known.ownServer()
	if c.model == "" && !c.asksForModel {
		return nil, fmt.Errorf("%s has no default model; name one with --model", known.name)
	}
	c.routes = routesTo(base, known, config.BaseURL != "", c.model)
	return c, nil
}

func missingKey(name string, variables []string, ownBase bool) error {
	hint := ""
	if ownBase {
		hint = "; for a server that needs none, use --provider custom"
	}
	return fmt.Errorf("there is no key for %s; set %s, store it with `mcpbridge env set %s`, or pass --api-key%s",
		name, strings.Join(variables, " or "), variables[0], hint)
}

func (c Config) base(known service) (*url.URL, error) {
	address, unset := strings.TrimSpace(c.BaseURL), ""
	if address == "" {
		address = os.Expand(known.base, func(variable string) string {
			value := strings.TrimRight(c.Getenv(variable), "/")
			if value == "" {
				unset = variable
			}
			return value
		})
		address = strings.Replace(address, "https://https://", "https://", 1) // Databricks' own tools want the scheme in the host
	}
	if unset != "" {
		return nil, fmt.Errorf("the address of %s needs the variable %s, or --base-url", known.name, unset)
	}
	base, ok := outbound.ParseURL(address)
	if !ok {
		return nil, fmt.Errorf("%w address: --base-url must be a URL that starts with http:// or https://", ErrInvalid)
	}
	base.Path = strings.TrimRight(base.Path, "/")
	return base, nil
}
