// Package console_test drives the console in Chromium, against the built binary.
package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"gateway/test/rig"
	"gateway/test/wait"
)

// chromium is one browser for all tests. Each test's daemon has its own port, and so its own login.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop context.CancelFunc
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		_ = chromedp.Cancel(chromium.ctx) // stop kills what is left
		chromium.stop()
	}
}

// tab is a browser window. Its methods fail the test.
type tab struct {
	*rig.Rig
	ctx context.Context
}

func openTab(r *rig.Rig) tab {
	r.T.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		r.T.Skip("chromium is not installed")
	}
	r.Must(err)
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0))
		chromium.ctx, chromium.stop = chromedp.NewExecAllocator(context.Background(), options...)
		chromium.ctx, _ = chromedp.NewContext(chromium.ctx)
		chromium.err = chromedp.Do(chromium.ctx)
	})
	r.Must(chromium.err)
	ctx, closeTab := chromedp.NewContext(chromium.ctx)
	r.T.Cleanup(closeTab)
	r.Must(chromedp.Do(ctx))
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	r.T.Cleanup(cancel)
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	r.Must(err)
	b := tab{r, ctx}
	b.do(chromedp.EmulateViewport(1000, 760))
	return b
}

// logIn opens a tab by a link from `gateway console`.
func logIn(r *rig.Rig) tab {
	r.T.Helper()
	b := openTab(r)
	b.visit(loginLink(r))
	return b
}

func loginLink(r *rig.Rig) string {
	r.T.Helper()
	link, code := r.CLI("console")
	if code != 0 {
		r.T.Fatalf("gateway console: %s", link)
	}
	return strings.TrimSpace(link)
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.Must(chromedp.Do(b.ctx, steps...))
}

// visit takes a whole address, or a path on the control listener.
func (b tab) visit(address string) {
	b.T.Helper()
	if strings.HasPrefix(address, "/") {
		address = fmt.Sprintf("http://127.0.0.1:%d%s", b.Port, address)
	}
	b.do(chromedp.Navigate(address))
	b.until(`"ready" in document.body.dataset`)
}

// until waits for an expression to hold, across any loads of the page.
func (b tab) until(expression string) {
	b.T.Helper()
	holds := false
	defer func() {
		if !holds {
			b.T.Logf("the page reads:\n%s", b.eval("document.body.innerText"))
		}
	}()
	wait.Until(b.T, expression+" holds", func() bool {
		holds, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")) // it fails while a page loads
		return holds
	})
}

func (b tab) eval(expression string) string {
	b.T.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.Must(err)
	return text
}

// see waits for an element that shows the text.
func (b tab) see(selector, text string) {
	b.T.Helper()
	b.until(fmt.Sprintf(`"ready" in document.body.dataset && [...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text))
}

// click uses the mouse, once the page takes clicks there.
func (b tab) click(selector string) {
	b.T.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	b.until(fmt.Sprintf(`(e => e && getComputedStyle(e).pointerEvents !== "none" && (e.scrollIntoView({block: "center"}), true))(%s)`, element))
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](`(r => [r.x + r.width / 2, r.y + r.height / 2])(`+element+`.getBoundingClientRect())`))
	b.Must(err)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press types wherever the focus is. A final "\r" is Enter, sent as one event like a real key's.
func (b tab) press(keys string) {
	b.T.Helper()
	keys, enter := strings.CutSuffix(keys, "\r")
	if b.do(chromedp.KeyEvent(keys)); enter {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13,
		})
		b.Must(err)
	}
}

// say sends a message in the chat.
func (b tab) say(text string) {
	b.T.Helper()
	b.until(`document.querySelector("#composer:not([aria-busy])")`)
	b.eval(fmt.Sprintf(`Object.assign(document.querySelector("#composer textarea"), {value: %q}).focus()`, text))
	b.press("\r")
}

// look checks that the page fits a phone. With $SCREENSHOTS set to a folder, it also draws the page there.
func (b tab) look(name string) {
	b.T.Helper()
	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "dark", 360, 740}, {"phone", "light", 360, 740}, {"desk", "dark", 1000, 760}, {"desk", "light", 1000, 760}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		b.Must(err)
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.T.Errorf("%s scrolls sideways on a %s", name, screen.name)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			b.until(`document.getAnimations().length === 0`)
			png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			b.Must(err)
			b.Must(os.WriteFile(filepath.Join(dir, name+"-"+screen.name+"-"+screen.scheme+".png"), png, 0o600))
		}
	}
}
