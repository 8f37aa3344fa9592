package web

import (
	"net/http"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
)

// runningPerPage bounds the page, which is fetched again every few seconds.
const runningPerPage = 50

func (p pages) runningPage(r *http.Request) (view, error) {
	requests, err := p.running(r)
	if err != nil {
		return view{}, err
	}
	var cards Group
	for _, request := range requests[:min(len(requests), runningPerPage)] {
		output, err := p.Store.Read(r.Context()).Tail(request.ID)
		if err != nil {
			return view{}, err
		}
		cards = append(cards, runningCard(&request, output))
	}
	return view{"running", "Running", Group{
		H1(Text("Running")),
		Section(ID("running"), Class("stack"), live(), cards,
			If(len(requests) == 0, empty("none-running", "Nothing is running",
				Text("Commands and background jobs show here with their output, from any channel."))),
			If(len(requests) > len(cards), hint(ID("more-running"), Textf("%d more, which started later.", len(requests)-len(cards)))),
		),
	}}, nil
}

func runningCard(r *approval.Request, output string) Node {
	kind := "command"
	if r.Limits.Background {
		kind = "job"
	}
	return Article(Class("card"), ID(r.ID), Aria("label", "Request "+r.ID),
		Header(H3(Text(r.Source.From.Called())), pill("busy", kind),
			jsonForm(address("/running/%s/stop", r.ID), Button(Class("danger"), Text("Stop")))),
		Pre(Class("command"), code(r.Subject())),
		If(output != "", Pre(Class("output tail"), TabIndex("0"), Aria("label", "Output"), Code(visible(output)))),
		hint(visible("Request "+r.ID+" · "+r.Source.Where()+" · time limit "+approval.Duration(r.Limits.Timeout)+" · asked "), moment(r.Created)),
	)
}
