package llm

// This file holds all that is known of particular providers, each fact with its source. "Recorded" means the
// exchanges in pydantic/pydantic-ai, under tests/models/cassettes. Where only a provider is named, the source is its
// error message, as its users report it. Phrases are in lower case.

// A quirk is how to ask some models from their first request on. Behind a proxy or a name of the operator's own, the
// same is learnt from [refusals], at the cost of one request.
type quirk struct {
	hosts  []string // each with its subdomains
	names  []string // what the model's name starts with, after any vendor/
	adjust adjustment
	hint   string // said when the model is not found
}

var quirks = []quirk{
	// go-openai marks max_tokens as deprecated; zed-industries/zed#32946 for the 128 tools.
	{hosts: []string{openAIHost, "openai.azure.com"}, adjust: completionTokens | fewerTools},
	// go-openai's reasoning_validator.go: these refuse max_tokens, and those that always reason refuse a temperature.
	{names: []string{"o1", "o3", "o4"}, adjust: completionTokens | fewerTools | noTemperature},
	{names: []string{"gpt-5", "gpt-6"}, adjust: completionTokens | fewerTools},
	// pydantic-ai's models/google.py for the signatures; pizza-bot-app/pizza-bot#62 for the schemas.
	{hosts: []string{"googleapis.com"}, names: []string{"gemini"}, adjust: standInSignatures | plainSchemas},
	// Recorded, and NousResearch/hermes-agent#16388, for DeepSeek; bytedance/deer-flow#3043 for Kimi.
	{
		hosts: []string{"deepseek.com", "moonshot.ai", "moonshot.cn"}, names: []string{"deepseek", "kimi"},
		adjust: standInThoughts,
	},
	// Recorded: these two put a vendor in a model's name. Groq: "maximum number of items is 128".
	{hosts: []string{"openrouter.ai"}, hint: vendorHint},
	{hosts: []string{"groq.com"}, adjust: fewerTools, hint: vendorHint},
}

const (
	openAIHost = "api.openai.com"
	vendorHint = "write a name that has a vendor in it as openai/VENDOR/NAME"

	maxTools       = 128
	maxDescription = 1024 // Azure's guide to function calling

	// standInSignature is for a call that Gemini did not sign. See pydantic-ai's models/google.py.
	standInSignature = "skip_thought_signature_validator"
	// standInThought is not empty, since DeepSeek V4 refuses that (NousResearch/hermes-agent#17341).
	standInThought = " "
)

// A refusal tells from the words of a bad request's error how to ask again.
type refusal struct {
	adjust   adjustment
	any, and []string // it says one of any, and one of and; an empty list always holds
}

var unknownField = []string{
	"unsupported", "not supported", "not permitted", "not allowed", "unknown", "unrecognized", "unexpected",
}

// refusals are tried in order.
var refusals = []refusal{
	// Groq: "property 'reasoning_content' is unsupported".
	{noReasoningFields, []string{"reasoning_content", "reasoning_details", "extra_content", "'reasoning'"}, unknownField},
	// Gemini: "Function call is missing a thought_signature".
	{standInSignatures, []string{"thought_signature", "thought signature"}, []string{"missing"}},
	// DeepSeek: "must be passed back" (can1357/oh-my-pi#897). Kimi: "is missing" (bytedance/deer-flow#3043).
	{standInThoughts, []string{"reasoning_content"}, []string{"missing", "passed back", "must include", "required"}},
	// OpenAI, of a model that does not reason: "Encrypted content is not supported with this model".
	{noEncryption, []string{"encrypted content", "encrypted_content", "'include'"}, unknownField},
	// State from another account, or from before a summary. Recorded: "provided without its required following item".
	{noState, []string{"signature", "encrypted", "`thinking` block", "thinking block", "following item", "item with id"}, nil},
	// A router that passes one provider's ids to another. Mistral: "Tool call id was … but must be a-z, A-Z, 0-9".
	{noState, []string{"call id", "call_id", "tool_use.id", "].id"}, nil},

	// Proxies that are older than Anthropic's top-level cache_control: "Extra inputs are not permitted".
	{cacheOnBlock, []string{"cache_control"}, nil},
	{noCache, []string{"cache_control"}, nil},

	// OpenAI: "Invalid 'tools': array too long. Expected an array with maximum length 128".
	{fewerTools, []string{"tools", "function"}, []string{"128", "too long", "too many", "at most", "maximum"}},
	{shortDescriptions, []string{"description"}, []string{"too long", "1024"}},
	{plainSchemas, badSchema, nil},

	// Any server may refuse a setting by its name.
	{noStreamUsage, []string{"stream_options"}, nil},
	{noTemperature, []string{"temperature"}, nil},
	{noSeed, []string{"seed"}, nil},
	// OpenAI: "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead".
	{completionTokens, []string{"max_completion_tokens"}, nil},
	// OpenAI's newer models take tools over chat completions only while they do not reason (go-openai's validator).
	{noReasoning, []string{"reasoning"}, []string{"tool"}},
	// Recorded, from Anthropic: "This model does not support effort level 'xhigh'".
	{noEffort, []string{"effort", "thinking", "output_config"}, nil},
	{noStreaming, []string{"stream"}, nil},
}

// badSchema is how Gemini, Anthropic and OpenAI refuse a tool's definition.
var badSchema = []string{"function_declarations", "input_schema", "invalid schema", "json schema", "function.parameters"}

// overflows say that a request is too long. Most are listed in badlogic/pi-mono, in packages/ai/src/utils/overflow.ts.
var overflows = []string{
	"context_length_exceeded", "context window", // OpenAI, MiniMax
	"context length",                      // vLLM, SGLang, LM Studio, Ollama, OpenRouter, Mistral, Together
	"prompt is too long", "context limit", // Anthropic
	"input is too long",                          // Bedrock
	"maximum number of tokens allowed",           // Gemini
	"maximum prompt length",                      // xAI
	"reduce the length of the messages",          // Groq, Cerebras
	"context size",                               // llama.cpp
	"context the overflows", "context overflows", // LM Studio
	"prompt too long",                                           // Ollama
	"exceeded model token limit",                                // Kimi
	"prompt token count of", "model_max_prompt_tokens_exceeded", // Copilot
	"maximum allowed length", "maximum allowed input length", // SGLang
	"`inputs` tokens + `max_new_tokens`", "`inputs` must have less than", // TGI
	"prompt exceeds max length", "more than max tokens allowed", // Z.ai
	"range of input length",   // Qwen
	"context_window_exceeded", // Z.ai
	"token limit exceeded", "too many tokens",
}

// causes are errors whose status misleads.
var causes = []struct {
	kind    kind
	phrases []string
}{
	{noCredit, []string{"insufficient_quota", "credit balance is too low"}}, // OpenAI's 429, Anthropic's 400
	// OpenAI's 429 for one request that is over the limit for a whole minute. Waiting never helps.
	{contextFull, []string{"request too large"}},
	{badKey, []string{"api key not valid", "valid api key", "api key expired"}}, // Gemini's 400
	// Recorded, from Groq. Ollama answers 500.
	{badCall, []string{"tool_use_failed", "error parsing tool call"}},
	{badRequest, []string{"item with id"}}, // OpenAI's 404 for reasoning that it has not stored
	// The 400 of Groq, Mistral, DeepSeek and OpenRouter.
	{notFound, []string{"model_not_found", "model_decommissioned", "invalid_model", "model not exist", "not a valid model"}},
}

// statuses are what the code of an error within a stream stands for. The codes are OpenAI's and Anthropic's.
var statuses = map[string]int{
	"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "permission_error": 403,
	"not_found_error": 404, "rate_limit_error": 429, "rate_limit_exceeded": 429,
}

// remedies fit better than the one for the error's kind.
var remedies = []struct {
	phrases []string
	remedy  string
}{
	{[]string{"v1/responses", "responses api", "tools with reasoning"}, "set `api: responses` for this model"}, // OpenAI
	{[]string{"does not support tools", "support tool use"}, "set `model` to one that can call tools"},         // Ollama, OpenRouter
	{[]string{"tool-call-parser", "--jinja"}, "start the server with tool calls turned on"},                    // vLLM, llama.cpp
	{[]string{"content_filter", "invalid_prompt"}, "the provider's filter stopped it, so reword it or start again with /new"},
	{[]string{"max_tokens", "max_completion_tokens", "max_output_tokens"}, "set `max_tokens` to what the model allows"},
}

// thoughtTags enclose thoughts that a server has left in the text.
var thoughtTags = []tagPair{
	{"<think>", "</think>"}, // DeepSeek and Qwen (recorded)
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<|channel>thought", "<channel|>"}, // Gemma 4, from vLLM's parser/gemma4.py
}

// callMarks open a call that a server has left in the text. vLLM has a parser for each family, in tool_parsers.
var callMarks = []string{
	callTag,                        // Hermes, Qwen, GLM
	"<function=", "<|python_tag|>", // Llama
	"[TOOL_CALLS]",                    // Mistral
	"<｜tool▁calls▁begin｜>", "<｜DSML｜", // DeepSeek
	"<|tool_calls_section_begin|>", // Kimi
	"<minimax:tool_call>",
	"<|tool_call>", // Gemma 4
}

const callTag = "<tool_call>"
