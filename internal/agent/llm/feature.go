package llm

import (
	"net/http"
	"slices"
	"strings"
)

// feature is a set of the parts of a request that an answer can do without.
// No list says which model takes which, so each is dropped once refused.
type feature uint32

const (
	images feature = 1 << iota
	streaming
	streamUsage
	temperature
	seed
	reasoning

	// lasting are refused for good. An image or a stream may be the only bad one.
	lasting = streamUsage | temperature | seed | reasoning
)

func (f feature) String() string {
	var names []string
	for i, name := range [...]string{"images", "streaming", "stream_options", "temperature", "seed", "reasoning"} {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// refusedFeature returns the part of r that f is likely to be about, if any.
func (f *failure) refusedFeature(r Request) feature {
	hasImages := slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
	switch {
	case f.kind == unfinished && r.OnText != nil:
		return streaming
	case hasImages && (f.mentions("image") || f.status == http.StatusRequestEntityTooLarge):
		return images // with any status: local servers answer 500, and routers 404
	case f.kind != badRequest:
		return 0
	case r.OnText != nil && f.mentions("stream_options"):
		return streamUsage
	case r.Temperature != nil && f.mentions("temperature"):
		return temperature
	case r.Seed != nil && f.mentions("seed"):
		return seed
	case len(r.Tools) > 0 && f.mentions("reasoning") && f.mentions("tool"):
		return reasoning
	case r.OnText != nil && f.mentions("stream"):
		return streaming
	case hasImages:
		return images
	}
	return 0
}

// without returns r less the features in omit.
func (r Request) without(omit feature) Request {
	if omit&streaming != 0 {
		r.OnText = nil
	}
	if omit&temperature != 0 {
		r.Temperature = nil
	}
	if omit&seed != 0 {
		r.Seed = nil
	}
	if omit&images != 0 {
		r.Messages = slices.Clone(r.Messages)
		for i := range r.Messages {
			m := &r.Messages[i]
			if len(m.Images) > 0 && m.Text == "" {
				m.Text = unseenImage
			}
			m.Images = nil
		}
	}
	return r
}
