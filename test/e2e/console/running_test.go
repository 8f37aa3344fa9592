package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"gateway/test/rig"
)

func TestTheRunningPageShowsLiveOutputAndStopsAJob(t *testing.T) {
	r := start(t, rig.Config{Channel: team})
	job := func(script string) (id string) {
		mark := r.Tell(1, "/run --background "+script)
		r.Press(r.AwaitCard(mark, "Background job"), 0, "Approve")
		return rig.RequestID(r.Await(mark, "Started in the background").Text)
	}
	b := logIn(r)
	b.visit("/running")
	b.see("#running", "Nothing is running")

	build := job("echo '" + hostile + "'; until [ -e go ]; do sleep 0.1; done; seq -f 'compiled part %g of the release' 60; sleep 120")
	other := job("sleep 120")
	b.see("#"+build+" .tail", hostile)
	b.wantNoMarkup()
	r.Must(os.WriteFile(filepath.Join(r.Workdir, "go"), nil, 0o600))
	b.see("#"+build+" .tail", "compiled part 60")
	b.until(`(e => e.firstChild.getBoundingClientRect().bottom <= e.getBoundingClientRect().bottom)(document.querySelector(".tail"))`)
	b.look("running")

	mark := r.Chat.Mark()
	b.click("#" + build + " button")
	r.Await(mark, "Job "+build+" has ended")
	b.until(`!document.getElementById("` + build + `")`)
	b.click("#" + other + " button")
	r.Await(mark, "Job "+other+" has ended")
	b.see("#running", "Nothing is running")
}
