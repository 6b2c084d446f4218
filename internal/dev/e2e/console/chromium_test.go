package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// A browser is a tab of headless Chromium. Any error in its console fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("TOOLGATE_REQUIRE_BROWSER") != "" {
		t.Fatal("TOOLGATE_REQUIRE_BROWSER is set, and there is no chromium on PATH")
	}
	t.Skip("there is no chromium on PATH")
	return ""
}

func startBrowser(t *testing.T) *browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2 * time.Minute),
	}
	for _, flag := range []string{"quic", "background-networking", "component-update", "sync", "dev-shm-usage"} {
		options = append(options, chromedp.Flag("disable-"+flag, true))
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 860))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" && m.Source != "network") {
				t.Errorf("the browser says: %v", m)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-done })
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := b.ctx, func() {}
	if chromedp.FromContext(ctx).Browser != nil { // the first step starts it, and its context must last
		ctx, cancel = context.WithTimeout(ctx, 40*time.Second)
	}
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) eval(script string, args ...any) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(script, args...)+")"))
	must(b.t, err)
	return result
}

func byID(id string) chromedp.CSS { return chromedp.CSS(fmt.Sprintf("[id=%q]", id)) }

// settle waits until the server has answered every change.
func (b *browser) settle() {
	b.t.Helper()
	b.do(chromedp.WaitNotPresent(chromedp.CSS("[aria-busy=true]")))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.settle()
}

// press works a control from the keyboard.
func (b *browser) press(id string) {
	b.t.Helper()
	b.do(chromedp.Focus(byID(id)), chromedp.KeyEvent(" "))
	b.settle()
}

func (b *browser) write(id, text string) {
	b.t.Helper()
	b.eval("document.getElementById(%q).select()", id)
	b.do(chromedp.Focus(byID(id)), chromedp.KeyEvent(text))
	b.settle()
}

// set chooses in a select, or pastes into a field.
func (b *browser) set(id, value string) {
	b.t.Helper()
	b.eval(`Object.assign(document.getElementById(%q), {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, id, value)
	b.settle()
}

func (b *browser) text(id string) string {
	b.t.Helper()
	return b.eval("document.getElementById(%q)?.innerText", id)
}

func (b *browser) want(script, want string) {
	b.t.Helper()
	if got := b.eval("%s", strings.ReplaceAll(script, "$(", "document.getElementById(")); got != want {
		b.t.Errorf("%s is %q, want %q", script, got, want)
	}
}

// photograph saves the page in both themes, if TOOLGATE_SCREENSHOTS names a folder.
func (b *browser) photograph(name string) {
	b.t.Helper()
	folder := os.Getenv("TOOLGATE_SCREENSHOTS")
	if folder == "" {
		return
	}
	b.eval("scrollTo(0, 0)")
	for _, theme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		must(b.t, err)
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(folder, name+"-"+theme+".png"), image, 0o644))
	}
}
