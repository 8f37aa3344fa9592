package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"gateway/channels"
)

const (
	investigate = "Find the cause of this alert, and propose a fix."
	alertsShown = 5
	maxLink     = 400
)

// Group is where a group of alerts stands.
type Group struct {
	Firing int       `json:"firing"`         // zero once it is resolved
	Since  time.Time `json:"since,omitzero"` // when the oldest of its alerts began
}

// notification is the body of Alertmanager's webhook, version 4.
type notification struct {
	GroupKey          string  `json:"groupKey"`
	Status            string  `json:"status"`
	ExternalURL       string  `json:"externalURL"`
	GroupLabels       labels  `json:"groupLabels"`
	CommonLabels      labels  `json:"commonLabels"`
	CommonAnnotations labels  `json:"commonAnnotations"`
	Truncated         int     `json:"truncatedAlerts"`
	Alerts            []alert `json:"alerts"`
}

type alert struct {
	Status       string    `json:"status"`
	Labels       labels    `json:"labels"`
	Annotations  labels    `json:"annotations"`
	StartsAt     time.Time `json:"startsAt"`
	GeneratorURL string    `json:"generatorURL"`
}

func (a alert) resolved() bool { return a.Status == "resolved" }

type labels map[string]string

// except lists the labels that are not among those of other.
func (l labels) except(other labels) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if _, shared := other[name]; !shared {
			pairs = append(pairs, name+"="+l[name])
		}
	}
	return strings.Join(pairs, ", ")
}

func (l labels) summary() string { return cmp.Or(l["summary"], l["description"], l["message"]) }

// readAlerts returns a notification as an event, and as text for the model.
func readAlerts(p payload) (e Event, evidence string, err error) {
	var n notification
	err = json.Unmarshal([]byte(p.text("")), &n)
	if err == nil && (n.Status != "firing" && n.Status != "resolved" || len(n.Alerts) == 0) {
		err = errors.New(`it needs alerts, and a status of "firing" or "resolved"`)
	}
	if err != nil {
		return e, "", fmt.Errorf("the body is not a notification from Alertmanager: %w", err)
	}

	// Those that fire come first, since a long list is cut.
	firing := slices.DeleteFunc(slices.Clone(n.Alerts), alert.resolved)
	n.Alerts = slices.Concat(firing, slices.DeleteFunc(n.Alerts, func(a alert) bool { return !a.resolved() }))
	oldest := slices.MinFunc(n.Alerts, func(a, b alert) int { return a.StartsAt.Compare(b.StartsAt) })
	group := Group{Since: oldest.StartsAt.UTC()}
	if n.Status == "firing" {
		group.Firing = max(len(firing), 1) + min(max(n.Truncated, 0), 1e9)
	}
	name := oneLine(cmp.Or(n.CommonLabels["alertname"], n.GroupLabels.except(nil), n.Alerts[0].Labels["alertname"], "Alert"), maxTitle)
	return Event{
		Title: name, Post: n.post(name, group), Alerts: &group,
		Session: digest(cmp.Or(n.GroupKey, n.GroupLabels.except(nil), name)),
	}, n.evidence(), nil
}

// post writes the group for people, in few enough words for one message.
func (n notification) post(name string, group Group) string {
	lines := []string{"✅ **Resolved: " + channels.Escape(name) + "**"}
	if group.Firing > 0 {
		lines[0] = "🔥 **Firing: " + channels.Escape(name) + "**"
	}
	if group.Firing > 1 {
		lines[0] += fmt.Sprintf(" (%d alerts)", group.Firing)
	}
	add := func(prefix, text string, units int) {
		if text = oneLine(text, units); text != "" {
			lines = append(lines, prefix+channels.Escape(text))
		}
	}
	common := n.CommonAnnotations.summary()
	add("", common, 300)
	add("Labels: ", n.CommonLabels.except(labels{"alertname": ""}), 300)
	for _, a := range n.Alerts[:min(len(n.Alerts), alertsShown)] {
		text := a.Labels.except(n.CommonLabels)
		if own := a.Annotations.summary(); own != common {
			text = strings.Trim(text+": "+own, ": ")
		}
		if a.resolved() && group.Firing > 0 {
			text = "resolved: " + text
		}
		add("• ", text, 120)
	}
	if more := len(n.Alerts) - alertsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", more))
	}

	var footer []string
	if !group.Since.IsZero() {
		footer = append(footer, "Began "+group.Since.Format("2 Jan 15:04 UTC"))
	}
	footer = append(footer, link("Runbook", n.CommonAnnotations["runbook_url"]),
		cmp.Or(link("Source", n.Alerts[0].GeneratorURL), link("Alertmanager", n.ExternalURL)))
	footer = slices.DeleteFunc(footer, func(part string) bool { return part == "" })
	return strings.TrimSpace(strings.Join(append(lines, strings.Join(footer, " · ")), "\n"))
}

// link returns Markdown for a web address, and "" for anything else.
func link(label, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || len(address) > maxLink {
		return ""
	}
	encode := strings.NewReplacer("<", "%3C", ">", "%3E", `\`, "%5C", " ", "%20", "|", "%7C", "`", "%60")
	return "[" + label + "](<" + encode.Replace(u.String()) + ">)"
}

func (n notification) evidence() string {
	var b strings.Builder
	for _, a := range n.Alerts {
		fmt.Fprintf(&b, "Alert, %s, began %s\n  labels: %s\n", cmp.Or(a.Status, n.Status), a.StartsAt.UTC().Format(time.RFC3339), a.Labels.except(nil))
		for _, name := range slices.Sorted(maps.Keys(a.Annotations)) {
			fmt.Fprintf(&b, "  %s: %s\n", name, a.Annotations[name])
		}
		if a.GeneratorURL != "" {
			fmt.Fprintf(&b, "  source: %s\n", a.GeneratorURL)
		}
	}
	return strings.TrimSpace(b.String())
}
