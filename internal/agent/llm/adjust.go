package llm

import (
	"net/http"
	"slices"
	"strings"

	"gateway/config"
)

// adjustment is a set of changes to a request that some models need. See [quirks] and [refusals] for which.
type adjustment uint32

const (
	noImages adjustment = 1 << iota
	noStreaming
	noState
	noStreamUsage
	noTemperature
	noSeed
	noEffort
	noReasoning
	noEncryption
	noReasoningFields
	standInSignatures
	standInThoughts
	completionTokens
	cacheOnBlock
	noCache
	fewerTools
	shortDescriptions
	plainSchemas

	// oneCallOnly are not remembered for the model, since the fault may lie in this one image, stream or thought.
	oneCallOnly = noImages | noStreaming | noState
	// guesses may be the wrong cure. If the request still fails, the error from before the guess is reported.
	guesses = noState | noReasoning
)

var adjustmentNames = [...]string{
	"no images", "no streaming", "no earlier reasoning", "no stream_options", "no temperature", "no seed",
	"no reasoning_effort", "reasoning_effort: none", "no encrypted reasoning", "no reasoning fields",
	"stand-in thought signatures", "stand-in reasoning_content", "max_completion_tokens",
	"cache_control on the last block", "no cache_control", "at most 128 tools", "short tool descriptions",
	"simpler tool schemas",
}

func (a adjustment) has(b adjustment) bool { return a&b != 0 }

func (a adjustment) String() string {
	var names []string
	for i, name := range adjustmentNames {
		if a.has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// quirksOf merges the quirks that a model at a host has.
func quirksOf(c config.Model, host string) (all quirk) {
	name := strings.ToLower(c.Name[strings.LastIndex(c.Name, "/")+1:])
	for _, q := range quirks {
		if slices.ContainsFunc(q.hosts, func(h string) bool { return within(host, h) }) ||
			slices.ContainsFunc(q.names, func(n string) bool { return strings.HasPrefix(name, n) }) {
			all.adjust, all.hint = all.adjust|q.adjust, all.hint+q.hint
		}
	}
	return all
}

func within(host, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(host), "."+domain)
}

// useful returns the adjustments that could change r, which has been sent to m.
func (m *model) useful(r Request) (useful adjustment) {
	when := func(holds bool, a adjustment) {
		if holds {
			useful |= a
		}
	}
	chat := m.api == config.Chat
	when(r.OnText != nil, noStreaming|noStreamUsage)
	when(r.Temperature != nil, noTemperature)
	when(r.Seed != nil, noSeed)
	when(m.settings.ReasoningEffort != "", noEffort)
	when(chat && m.settings.ReasoningEffort == "" && len(r.Tools) > 0, noReasoning)
	when(chat && m.settings.MaxTokens > 0, completionTokens)
	when(m.api == config.Responses, noEncryption)
	when(m.settings.Provider == config.Anthropic, cacheOnBlock|noCache)
	when(len(r.Tools) > 0, plainSchemas|shortDescriptions)
	when(len(r.Tools) > maxTools, fewerTools)
	for _, message := range r.Messages {
		when(len(message.Images) > 0, noImages)
		when(message.Reasoning.Model != "", noState)
		when(chat && message.Role == Assistant, noReasoningFields|standInSignatures|standInThoughts)
	}
	return useful
}

// cure returns the one of the untried adjustments that is likeliest to avoid f, if any.
func (f *failure) cure(r Request, untried adjustment) adjustment {
	switch {
	case f.kind == unfinished:
		return untried & noStreaming
	case untried.has(noImages) && (f.mentions("image") || f.status == http.StatusRequestEntityTooLarge):
		return noImages // with any status: local servers answer 500, and routers 404
	case f.kind != badRequest:
		return 0
	case f.mentions("v1/responses"):
		return untried & noReasoning // a reasoning_effort that the operator chose is not given up for this
	}
	for _, known := range refusals {
		if untried.has(known.adjust) && f.mentions(known.any...) && (known.and == nil || f.mentions(known.and...)) {
			return known.adjust
		}
	}
	// The words are new. What most often differs from a request that worked is an image, or stored reasoning.
	if untried.has(noImages) {
		return noImages
	}
	if slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Reasoning.State != nil }) {
		return untried & noState
	}
	return 0
}

// prepare returns r as it is sent to m.
func (m *model) prepare(r Request, a adjustment, leftOut []string) Request {
	if a.has(noStreaming) {
		r.OnText = nil
	}
	if a.has(noTemperature) {
		r.Temperature = nil
	}
	if a.has(noSeed) {
		r.Seed = nil
	}
	r.Tools = m.offer(r.Tools, a, leftOut)
	r.Messages = normalise(r.Messages, func(madeBy string) bool { return madeBy == m.id && !a.has(noState) })
	for i := range r.Messages {
		if message := &r.Messages[i]; a.has(noImages) && len(message.Images) > 0 {
			message.Images = nil
			if message.Text == "" {
				message.Text = unseenImage
			}
		}
	}
	return r
}

const effortNone = "none"

// effortOf returns the reasoning effort to ask for, which is empty for the model's own.
func effortOf(m config.Model, a adjustment) string {
	switch {
	case a.has(noReasoning):
		return effortNone
	case a.has(noEffort):
		return ""
	}
	return m.ReasoningEffort
}
