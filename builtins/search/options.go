package search

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// Options configure web_search. With none, keys in the environment choose the
// engines, and where there is no key those that need none are used.
type Options struct {
	// Engines are tried in order: duckduckgo, brave, serper, tavily, exa or searxng.
	Engines []string
	// URL replaces the first engine's endpoint. With no Engines and no key, it names a SearXNG instance.
	URL string
	// Getenv looks up keys. It defaults to [os.Getenv].
	Getenv func(name string) string
}

// Check reports what is wrong with the options.
func (o Options) Check() error {
	_, err := o.services()
	return err
}

// EngineNames returns the engines that a query goes to, in order.
func (o Options) EngineNames() (names []string) {
	services, _ := o.services()
	for _, s := range services {
		names = append(names, s.name)
	}
	return names
}

func allEngines() []engine {
	return []engine{brave(), serper(), tavily(), exa(), searxng(), duckDuckGo()}
}

// services returns the engines to ask, in order. Once the user has chosen any, by name or by key, no other is among them.
func (o Options) services() (services []*service, err error) {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	names := o.Engines
	if len(names) == 0 {
		for _, e := range allEngines() {
			if o.setting(e) != "" {
				names = append(names, e.name)
			}
		}
	}
	switch {
	case len(names) == 0 && o.URL != "":
		names = []string{"searxng"}
	case len(names) == 0:
		names = []string{"duckduckgo", "tavily", "exa"}
	}
	endpoint := o.URL
	for _, name := range names {
		s, err := o.service(strings.ToLower(strings.TrimSpace(name)), endpoint)
		if err != nil {
			return nil, err
		}
		services, endpoint = append(services, s), ""
	}
	return services, nil
}

func (o Options) setting(e engine) string {
	if e.variable == "" {
		return ""
	}
	value := strings.TrimSpace(o.Getenv(e.variable))
	if strings.HasPrefix(value, "${") { // a host's placeholder that was left unfilled
		return ""
	}
	return value
}

func (o Options) service(name, endpoint string) (*service, error) {
	if name == "ddg" {
		name = "duckduckgo"
	}
	engines := allEngines()
	index := slices.IndexFunc(engines, func(e engine) bool { return e.name == name })
	if index < 0 {
		return nil, fmt.Errorf("--search-engine: unknown engine %q; choose from duckduckgo, brave, serper, tavily, exa, searxng", name)
	}
	s := &service{engine: engines[index]}
	switch setting := o.setting(s.engine); {
	case s.home == "": // self-hosted, so its variable holds the address
		if endpoint = cmp.Or(endpoint, setting); endpoint == "" {
			return nil, fmt.Errorf("--search-engine %s needs its address in %s, or in --search-url if it comes first", name, s.variable)
		}
	case setting != "":
		s.key = setting
		redact.Add(setting)
	case s.keyless != nil:
		s.engine = s.keyless()
	case s.variable != "":
		return nil, fmt.Errorf("--search-engine %s needs a key: set %s, or store it with `mcpbridge env set %[2]s`", name, s.variable)
	}
	redact.AddURL(endpoint)
	address, ok := outbound.ParseURL(cmp.Or(endpoint, s.home))
	if !ok {
		return nil, errors.New("--search-url and SEARXNG_URL take an http or https URL, such as http://localhost:8080")
	}
	if address.Path == "" || address.Path == "/" {
		address.Path = s.path
	}
	s.endpoint = address
	return s, nil
}
