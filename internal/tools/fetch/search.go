package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
)

const (
	defaultSearXNG = "http://localhost:32768/search"
	defaultResults = 5
)

// SearchArgs are the arguments of searxng_search.
type SearchArgs struct {
	Query      string `json:"query"`
	MaxResults int    `json:"max_results"`
	URL        string `json:"searxng_url"`
}

// Search returns a line of JSON for each result.
func (c *Client) Search(ctx context.Context, a SearchArgs) (string, error) {
	u, err := parseURL(cmp.Or(a.URL, defaultSearXNG))
	if err != nil {
		return "", fmt.Errorf("searxng_url: %w", err)
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/search"
	}
	if err := requireSearch(u); err != nil {
		return "", err
	}
	u.RawQuery = url.Values{"q": {a.Query}, "format": {"json"}, "safesearch": {"1"}}.Encode()
	doc, err := get(ctx, c.searcher, u)
	if errors.Is(err, statusError(http.StatusForbidden)) {
		err = fmt.Errorf("%w; its settings.yml must list json under search.formats", err)
	}
	if err != nil {
		return "", fmt.Errorf("SearXNG at %s: %w", u.Host, err)
	}
	var answer struct {
		Results []struct{ Title, URL, Content string }
	}
	if json.Unmarshal(doc.body, &answer) != nil || answer.Results == nil {
		return "", fmt.Errorf("%s did not answer as SearXNG does; check searxng_url", u.Host)
	}
	var lines []byte
	for _, r := range answer.Results[:min(len(answer.Results), cmp.Or(max(a.MaxResults, 0), defaultResults))] {
		lines = append(lines, jsonLine(struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Snippet string `json:"snippet"`
		}{r.Title, r.URL, r.Content})...)
	}
	return cmp.Or(strings.TrimSpace(string(lines)), "No results."), nil
}

// requireSearch keeps the model, which chooses the URL and may reach loopback
// with it, from calling the other services on this machine.
func requireSearch(u *url.URL) error {
	if !strings.HasSuffix(u.Path, "/search") || path.Clean(u.Path) != u.Path || u.RawPath != "" || strings.ContainsAny(u.Path, ";?#%") {
		return errors.New("searxng_url, and any redirect from it, must be a plain path that ends in /search")
	}
	return nil
}
