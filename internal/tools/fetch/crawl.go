package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

const (
	cutMark     = "\n[cut: the page goes on]"
	maxElements = 50_000
)

// CrawlArgs are the arguments of web_crawl.
type CrawlArgs struct {
	URLs oneOrMore `json:"urls"`
}

type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(o))
}

type page struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Content string `json:"content,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Crawl returns a line of JSON for each URL, with its readable text or its error.
func (c *Client) Crawl(ctx context.Context, a CrawlArgs) (string, error) {
	lines := make([][]byte, len(a.URLs))
	var fetching sync.WaitGroup
	for i, address := range a.URLs {
		fetching.Go(func() {
			p, err := c.read(ctx, strings.TrimSpace(address))
			if err != nil {
				p = page{Error: fmt.Sprintf("%.300s", err)}
			}
			p.URL, p.Title = fmt.Sprintf("%.500s", address), fmt.Sprintf("%.200s", p.Title)
			lines[i] = p.within(c.maxResult / len(a.URLs))
		})
	}
	fetching.Wait()
	return string(bytes.TrimSpace(bytes.Join(lines, nil))), ctx.Err()
}

// within encodes p in about room bytes, so that a long page leaves room for the others.
func (p page) within(room int) []byte {
	text, line := p.Content, jsonLine(p)
	for len(line) > room && text != "" {
		text = strings.ToValidUTF8(text[:len(text)*room/(len(line)+len(cutMark))], "")
		p.Content = text + cutMark
		line = jsonLine(p)
	}
	return line
}

func (c *Client) read(ctx context.Context, address string) (page, error) {
	u, err := parseURL(address)
	if err != nil {
		return page{}, err
	}
	doc, err := get(ctx, c.crawler, u)
	if err != nil {
		return page{}, err
	}
	kind, _, _ := strings.Cut(strings.ToLower(cmp.Or(doc.contentType, http.DetectContentType(doc.body))), ";")
	var p page
	switch {
	case strings.Contains(kind, "html"):
		p, err = doc.article(ctx)
	case strings.HasPrefix(kind, "text/"), strings.HasSuffix(kind, "json"), strings.HasSuffix(kind, "xml"), strings.HasSuffix(kind, "yaml"):
		p.Content = doc.text()
	default:
		err = fmt.Errorf("it is %s, not text", kind)
	}
	if doc.partial {
		p.Content += cutMark
	}
	return p, err
}

func (d document) text() string {
	encoding, _, certain := charset.DetermineEncoding(d.body, d.contentType)
	// The guess goes by the first kilobyte alone. A partial body may end within a character.
	whole := d.body
	if d.partial {
		whole = bytes.TrimRightFunc(whole, func(r rune) bool { return r == utf8.RuneError })
	}
	if !certain && utf8.Valid(whole) {
		return string(whole)
	}
	decoded, _ := encoding.NewDecoder().Bytes(d.body) // what it cannot decode is replaced
	return strings.TrimPrefix(string(decoded), "\ufeff")
}

// article finds the page's main text. The library cannot be interrupted, so the
// size of what it is given bounds how long it outlasts ctx.
func (d document) article(ctx context.Context) (page, error) {
	var p page
	done := make(chan error, 1)
	go func() {
		defer func() { // a stranger's page must not end the daemon
			if fault := recover(); fault != nil {
				done <- fmt.Errorf("the page cannot be read: %v", fault)
			}
		}()
		done <- d.extract(&p)
	}()
	select {
	case err := <-done:
		return p, err
	case <-ctx.Done():
		return page{}, ctx.Err()
	}
}

func (d document) extract(p *page) error {
	root, err := html.Parse(strings.NewReader(d.text()))
	if err != nil {
		return err
	}
	parser := readability.NewParser()
	parser.MaxElemsToParse = maxElements
	article, err := parser.ParseAndMutate(root, d.url)
	if err != nil {
		return err
	}
	var text strings.Builder
	if article.Node == nil || article.RenderText(&text) != nil {
		return errors.New("the page has no text; it may need JavaScript")
	}
	p.Title, p.Content = article.Title(), strings.TrimSpace(text.String())
	return nil
}
