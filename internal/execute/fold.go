package execute

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"gateway/approval"
	"gateway/internal/store"
)

// answer is all that came of a command on one server.
type answer struct {
	store.ServerProgress
	notes  string            // what it left running, and what its sandbox refused
	digest [sha256.Size]byte // of the whole output, if Output has only its ends
}

// report is the answers of many servers as one.
type report struct {
	approval.Result
	footer string
	cut    bool // Output leaves out something that a server wrote
}

// block is the servers that gave one answer.
type block struct {
	answer
	servers []string
}

const (
	// namesShown is how many servers of the largest block are named. The others are only counted.
	namesShown = 10
	// leastShown is how much of a block's output is shown, however large the smaller blocks' are.
	leastShown = 400
)

// fold puts servers with the same answer in one block. The smallest blocks come first, and
// are shown in full, since the odd server is what people look for.
func fold(answers []answer) (r report) {
	byState := map[approval.ServerState][]string{}
	for _, a := range answers {
		r.Servers, r.cut = append(r.Servers, a.ServerResult), r.cut || a.digest != [sha256.Size]byte{}
		byState[a.State] = append(byState[a.State], a.Server)
		if a.State != approval.ServerDone && r.ExitCode == 0 {
			r.ExitCode = cmp.Or(a.ExitCode, 1)
		}
	}
	var tally, troubled []string
	for _, state := range slices.Backward(approval.ServerStates) {
		servers := byState[state]
		if len(servers) > 0 {
			tally = append(tally, fmt.Sprint(len(servers), " ", state))
		}
		if len(servers) > 0 && state != approval.ServerDone {
			troubled = append(troubled, fmt.Sprintf("%s: %s.", state, listNames(servers, 5*namesShown)))
		}
	}

	blocks := group(answers)
	if only := blocks[0]; len(blocks) == 1 {
		r.Ending, r.Output = only.Ending, only.Output
		r.footer = joinLines("On "+listNames(only.servers, namesShown)+": "+strings.TrimSuffix(only.Ending, ".")+".", only.notes)
		return r
	}
	r.Ending = strings.Join(tally, ", ")
	r.footer = fmt.Sprintf("On %d servers: %s.", len(answers), r.Ending)
	output, cut := show(blocks)
	if r.Output, r.cut = output, r.cut || cut; cut { // their blocks may be among those that were left out
		r.footer = joinLines(r.footer, joinLines(troubled...))
	}
	return r
}

// group returns the blocks from the smallest up, and among equals from the most alarming down.
func group(answers []answer) (blocks []*block) {
	type key struct {
		ending, output, notes string
		digest                [sha256.Size]byte
	}
	for _, alike := range approval.GroupBy(answers, func(a answer) key { return key{a.Ending, a.Output, a.notes, a.digest} }) {
		b := &block{answer: alike[0]}
		for _, a := range alike {
			b.servers = append(b.servers, a.Server)
		}
		blocks = append(blocks, b)
	}
	alarm := func(b *block) int { return slices.Index(approval.ServerStates, b.State) }
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Or(len(a.servers)-len(b.servers), alarm(a)-alarm(b)) })
	return blocks
}

// show writes blocks in at most [MaxOutput] bytes, and reports whether it had to leave anything out.
// What a server wrote is indented, so that it cannot pose as another server's heading.
func show(blocks []*block) (text string, cut bool) {
	headings, bodies := make([]string, len(blocks)), make([]string, len(blocks))
	least := func(i int) int { return len(headings[i]) + min(len(bodies[i]), leastShown) }
	var wantedByRest, serversLeft int
	for i, b := range blocks {
		names := len(b.servers)
		if i == len(blocks)-1 && b.State == approval.ServerDone {
			names = namesShown
		}
		headings[i] = shorten(listNames(b.servers, names)+": "+strings.Join(strings.Fields(b.Ending), " "), MaxOutput/4) + "\n"
		bodies[i] = indent(joinLines(strings.TrimRight(b.Output, "\n"), b.notes))
		wantedByRest, serversLeft = wantedByRest+least(i), serversLeft+len(b.servers)
	}

	const lastLine = 100 // room for the line that counts what is left out
	var out strings.Builder
	for i, b := range blocks {
		room := MaxOutput - lastLine - out.Len()
		if least(i) > room {
			fmt.Fprintf(&out, "[… and %d more servers, with %d different answers …]\n", serversLeft, len(blocks)-i)
			return out.String(), true
		}
		wantedByRest, serversLeft = wantedByRest-least(i), serversLeft-len(b.servers)
		// Leave room for the least of each later block, but never more than half of what remains.
		share := max(room-min(wantedByRest, room/2), least(i))
		body := shorten(bodies[i], share-len(headings[i]))
		out.WriteString(headings[i] + body)
		cut = cut || body != bodies[i]
	}
	return out.String(), cut
}

func listNames(servers []string, most int) string {
	if more := len(servers) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(servers[:most], ", "), more)
	}
	return strings.Join(servers, ", ")
}

func indent(text string) string {
	if text == "" {
		return ""
	}
	return "  " + strings.ReplaceAll(strings.Map(withinLine, text), "\n", "\n  ") + "\n"
}

// shorten keeps the start and the end of a text that is longer than limit bytes.
func shorten(text string, limit int) string {
	const mark = " [… cut …] "
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(mark), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + mark + keepEnd(text, half)
}

// joinLines puts each text that is not empty on lines of its own.
func joinLines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), "\n")
}
