package provider

import (
	"net/url"
	"slices"
	"strings"
)

// route is a place where the API may be.
type route struct {
	root   url.URL
	format format
}

func (r route) address(path string) string {
	r.root.Path += path
	return r.root.String()
}

// routesTo lists where a base URL may lead, the likeliest first. One that a user
// gave does not say whether /v1 follows, nor whether a server that calls itself
// openai has the Responses API.
func routesTo(base *url.URL, known service, given bool, model string) (routes []route) {
	formats, roots := []format{chat{}}, []string{base.Path}
	switch {
	case known.name == "anthropic":
		formats, roots = []format{messages{caches: base.Host == "api.anthropic.com"}}, []string{strings.TrimSuffix(base.Path, "/v1") + "/v1"}
	case known.name == "gemini":
		formats, roots = []format{gemini{}}, []string{strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1beta"), "/v1") + "/v1beta"}
	case given:
		roots = likelyRoots(base.Path, known)
	}
	if known.name == "openai" && base.Host == "api.openai.com" {
		formats = []format{responses{}}
	} else if known.name == "openai" && reasons(model) {
		formats = []format{responses{}, chat{}}
	}
	for _, spelled := range []format{chat{}, responses{}, messages{}} {
		if root, found := strings.CutSuffix(base.Path, spelled.path(model)); found {
			formats, roots = []format{spelled}, []string{root}
		}
	}
	for _, root := range roots {
		for _, f := range formats {
			r := route{*base, f}
			r.root.Path = root
			routes = append(routes, r)
		}
	}
	return routes
}

func likelyRoots(path string, known service) []string {
	isVersion := func(segment string) bool { return segment >= "v0" && segment < "v:" }
	switch {
	case slices.ContainsFunc(strings.Split(path, "/"), isVersion):
		return []string{path}
	case path == "" || strings.HasSuffix(known.base, path+"/v1"):
		return []string{path + "/v1", path}
	}
	return []string{path, path + "/v1"}
}
