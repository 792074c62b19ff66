package fetch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/temoto/robotstxt"
)

// maxRobots is the size of robots.txt that RFC 9309 asks crawlers to read.
const maxRobots = 500 << 10

type robotRules struct {
	*robotstxt.RobotsData
	freshUntil time.Time
}

// checkRobots refuses a URL that its site's robots.txt disallows, if the operator asked for that.
func (f *fetcher) checkRobots(ctx context.Context, target *url.URL) error {
	if !f.RespectRobots || target.Path == "/robots.txt" {
		return nil
	}
	address := target.Scheme + "://" + target.Host + "/robots.txt"
	rules, found := f.robots.Get(address)
	if !found || time.Now().After(rules.freshUntil) {
		text, err := f.readRobots(ctx, address)
		if err != nil {
			return err
		}
		if rules.RobotsData, err = robotstxt.FromBytes(text); err != nil {
			return fmt.Errorf("refused by --respect-robots: %s cannot be understood: %w", address, err)
		}
		rules.freshUntil = time.Now().Add(time.Hour)
		f.robots.Put(address, rules, len(text))
	}
	if !rules.TestAgent(target.RequestURI(), f.robotName()) {
		return fmt.Errorf("refused by --respect-robots: %s disallows this page", address)
	}
	return nil
}

// readRobots follows RFC 9309: a missing file allows everything, and a failing server nothing.
func (f *fetcher) readRobots(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", f.userAgent())
	response, err := (&http.Client{Transport: f.Network}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode >= http.StatusInternalServerError:
		return nil, fmt.Errorf("refused by --respect-robots: %s answers HTTP %d, so its rules are unknown; try later", address, response.StatusCode)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, nil
	}
	return io.ReadAll(io.LimitReader(response.Body, maxRobots))
}

// robotName is the product in the User-Agent, by which robots.txt addresses it.
func (f *fetcher) robotName() string {
	agent := f.userAgent()
	if _, product, found := strings.Cut(agent, "compatible; "); found {
		agent = product
	}
	return agent[:strings.IndexAny(agent+" ", "/;) ")]
}
