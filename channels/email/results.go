package email

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// results are the clauses of an Authentication-Results header (RFC 8601), each as its words in lower case.
type results [][]string

// readResults reads the server's own headers, which stand above any that the sender wrote. A sender can copy the
// server's name, so it reads no further than the last header that the server always writes.
func readResults(headers []string, server authserv) (results, error) {
	if len(headers) == 0 {
		return nil, errors.New("it has no Authentication-Results header, so its sender is unproven")
	}
	var all results
	for _, header := range headers {
		clauses, ok := splitResults(strings.ToLower(header))
		switch {
		case !ok || len(clauses[0]) == 0:
			return nil, errors.New("its top Authentication-Results header is malformed")
		case !server.signs(clauses[0][0]):
			return nil, fmt.Errorf("its top Authentication-Results header is by %q, and authserv_id is %q; "+
				"if that is your own server, change authserv_id", clauses[0][0], server.name)
		}
		own := results(clauses[1:])
		if all = append(all, own...); !server.several || len(own.of("spf")) > 0 {
			break
		}
	}
	return all, nil
}

func (r results) of(method string) results {
	return slices.DeleteFunc(slices.Clone(r), func(words []string) bool { return len(words) == 0 || !strings.HasPrefix(words[0], method+"=") })
}

// checkDMARC returns nil if there is one DMARC verdict: a pass for the sender's domain.
func (r results) checkDMARC(sender string) error {
	_, domain, _ := strings.Cut(sender, "@")
	switch verdicts := r.of("dmarc"); {
	case len(verdicts) == 0:
		return fmt.Errorf("it has no DMARC verdict: your server does not check DMARC, or %s publishes no record", domain)
	case len(verdicts) > 1:
		return errors.New("it has more than one DMARC verdict")
	case verdicts[0][0] == "dmarc=none":
		return fmt.Errorf("its verdict is dmarc=none; %s must publish a DMARC record", domain)
	case verdicts[0][0] != "dmarc=pass":
		return fmt.Errorf("its verdict is %s", verdicts[0][0])
	case !slices.Contains(verdicts[0], "header.from="+domain) && !slices.Contains(verdicts[0], "header.from="+sender):
		return fmt.Errorf("its DMARC pass is not for %s", domain)
	}
	return nil
}

// cameStraightFrom reports whether SPF has passed for sender or, from a server that names no more, their domain.
func (r results) cameStraightFrom(sender string) bool {
	_, domain, _ := strings.Cut(sender, "@")
	return slices.ContainsFunc(r.of("spf"), func(words []string) bool {
		return words[0] == "spf=pass" && (slices.Contains(words, "smtp.mailfrom="+sender) || slices.Contains(words, "smtp.mailfrom="+domain))
	})
}

// splitResults returns the words of each clause, without comments. The server
// repeats the sender's own words in comments and quotes, so nothing in either
// may start a clause, and a quoted bracket that could end a comment is refused.
func splitResults(header string) (clauses [][]string, ok bool) {
	var clause strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range header + ";" {
		switch {
		case escaped:
			escaped = false
		case r == '\\':
			escaped = true
		case r == '"':
			quoted = !quoted
		case quoted && depth > 0 && (r == '(' || r == ')'), !quoted && depth == 0 && r == ')':
			return nil, false
		case !quoted && r == '(':
			depth++
		case !quoted && r == ')':
			depth--
			clause.WriteByte(' ')
		case depth > 0:
		case quoted && (r == ';' || r == '=' || r <= ' ' || r > '~'):
			clause.WriteByte('?')
		case r == ';':
			clauses = append(clauses, strings.Fields(clause.String()))
			clause.Reset()
		default:
			clause.WriteRune(r)
		}
	}
	return clauses, depth == 0 && !quoted && clause.Len() == 0 && len(clauses) > 0
}
