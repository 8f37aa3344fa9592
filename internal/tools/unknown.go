package tools

import (
	"fmt"
	"slices"
	"strings"
)

// UnknownError reports a name that no tool answers to.
type UnknownError struct {
	// Nearest is set if the name is one of PraisonAI's built-in tools, and so is no misspelling.
	Nearest string
	text    string
}

func (e UnknownError) Error() string { return e.text }

// standIns lists, under each of our tools, those of PraisonAI's that it comes nearest to.
var standIns = map[string]string{
	"searxng_search": `duckduckgo duckduckgo_search internet_search internet_search_tool InternetSearchTool search_tool search_web
		web_search tavily tavily_search exa exa_search ydc_search SerperDevTool wiki_search search_arxiv`,
	"web_crawl":       "crawl crawl4ai scrape_page extract_links extract_text tavily_extract tavily_crawl web_fetch ScrapeWebsiteTool",
	"list_files":      "glob search_files get_file_info",
	"edit_file":       "apply_patch acp_edit_file",
	"write_file":      "acp_create_file",
	"delete_file":     "acp_delete_file",
	"execute_code":    "code_interpret evaluate calculate",
	"execute_command": "grep github download_file list_processes kill_process get_system_info execute_query",
}

// Lacking returns an [UnknownError] if name is a built-in tool of PraisonAI's that we lack, and otherwise nil.
func Lacking(name string) error {
	for ours, theirs := range standIns {
		if slices.Contains(strings.Fields(theirs), name) {
			return UnknownError{ours, fmt.Sprintf("PraisonAI's tool %s is not built in, so it is left out; the nearest here is %s", name, ours)}
		}
	}
	return nil
}
