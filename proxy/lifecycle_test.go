package proxy_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func limitedTo(tokens int) string {
	return fmt.Sprintf("operations: {a: {model: anthropic/%s, max_output_tokens: %d}}", claude, tokens)
}

func limitInForce(g *harness.Gateway) int {
	return int(g.Get("/v1/models/a").Get("max_output_tokens").Int())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileIsReloadedWhenItChanges(t *testing.T) {
	t.Parallel()
	g := harness.StartProcess(t, fake.Start(t), limitedTo(100))
	release := make(chan struct{})
	g.Fake.Queue(fake.Reply{Fault: fake.Stall, Release: release})
	inFlight := dial(t, g.Gateway).send(post(ask("a", "Hi")))
	g.Fake.Await(t, 1)

	g.Configure(limitedTo(200))
	eventually(t, "the edit", func() bool { return limitInForce(g.Gateway) == 200 })

	// Kubernetes puts a link to another file in place.
	content, err := os.ReadFile(g.ConfigPath)
	must(t, err)
	target := filepath.Join(t.TempDir(), "next.yaml")
	must(t, os.WriteFile(target, []byte(strings.Replace(string(content), limitedTo(200), "operations: {b: {model: openai/gpt-4o}}", 1)), 0o600))
	must(t, os.Symlink(target, g.ConfigPath+".new"))
	must(t, os.Rename(g.ConfigPath+".new", g.ConfigPath))
	eventually(t, "the swapped link", func() bool { return g.Get("/v1/models/b").Status == 200 })

	close(release)
	if got := wantOK(t, inFlight.reply()).Get("toolgate.operation").Str; got != "a" {
		t.Errorf("the call in flight ended in %q", got)
	}
}

func TestBadFileLeavesTheRunningConfiguration(t *testing.T) {
	g := harness.Start(t, limitedTo(100))
	for _, content := range []string{"", "operations: {a: {shade: x}}", "operations: ["} {
		must(t, os.WriteFile(g.ConfigPath, []byte(content), 0o600))
		if g.App.Reload() == nil || limitInForce(g) != 100 {
			t.Errorf("%q was put in force", content)
		}
	}
	must(t, os.Remove(g.ConfigPath))
	if g.App.Reload() == nil || limitInForce(g) != 100 || !strings.Contains(g.Logs(), "not reloaded") {
		t.Errorf("a missing file was put in force:\n%s", g.Logs())
	}
}

func TestSecretFileIsReadAgainOnReload(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(secret, []byte("first\n"), 0o600))
	g := harness.Start(t, fmt.Sprintf(`providers: {anthropic: {api_key_file: %q, base_url: "${FAKE}"}}`, secret))
	for _, want := range []string{"first", "second"} {
		if wantOK(t, g.Chat(ask(claude, "Hi"))); g.Fake.Last().Header.Get("X-Api-Key") != want {
			t.Errorf("the key is not the %s", want)
		}
		must(t, os.WriteFile(secret, []byte("second\r\n"), 0o600))
		must(t, g.App.Reload())
	}
}

func TestReloadsAndSIGTERMUnderLoadLoseNoCall(t *testing.T) {
	t.Parallel()
	g := harness.StartProcess(t, fake.Start(t), limitedTo(100))
	var stopped atomic.Bool
	var answered atomic.Int64
	var load sync.WaitGroup
	for caller := range 4 {
		load.Go(func() {
			for !stopped.Load() {
				wantOK(t, g.Chat(ask("a", "Hi", fmt.Sprintf(`"stream":%v`, caller%2 == 0))))
				answered.Add(1)
			}
		})
	}
	for tokens := 101; tokens <= 105; tokens++ {
		before := answered.Load()
		g.Configure(limitedTo(tokens))
		must(t, g.Signal(syscall.SIGHUP))
		eventually(t, "the reload", func() bool { return limitInForce(g.Gateway) == tokens && answered.Load() > before+10 })
	}
	stopped.Store(true)
	load.Wait()

	g.Fake.Forget()
	release := make(chan struct{})
	g.Fake.Script(func(*fake.Request) fake.Reply { return fake.Reply{Fault: fake.Stall, After: 1, Release: release} })
	var callers []*wire
	for i := range 20 {
		callers = append(callers, dial(t, g.Gateway).send(post(ask("a", "Hi", fmt.Sprintf(`"stream":%v`, i%2 == 0)))))
	}
	eventually(t, "the calls to arrive", func() bool { return len(g.Fake.Requests()) == len(callers) })
	must(t, g.Signal(syscall.SIGTERM))
	eventually(t, "readiness to end", func() bool { return g.Get(g.AdminURL+"/readyz").Status == 503 })
	close(release)
	for _, caller := range callers {
		if reply := wantOK(t, caller.reply()); !strings.Contains(reply.Body, `"finish_reason":"stop"`) {
			t.Errorf("got %s", reply.Body)
		}
	}
}

func TestDrainEndsCallsThatOutstayIt(t *testing.T) {
	g := harness.Start(t, "drain_timeout: 50ms")
	g.Fake.Queue(fake.Reply{Fault: fake.Stall}, fake.Reply{Fault: fake.Stall, After: -1})
	whole := dial(t, g).send(post(ask(claude, "Hi")))
	g.Fake.Await(t, 1)
	streamed := dial(t, g).send(post(ask(claude, "Hi", `"stream":true`)))
	_, err := streamed.reader.Peek(1)
	must(t, err)
	g.Stop()
	wantError(t, whole.reply(), 503, "shutting_down")
	if events := streamed.reply().Events(); events[len(events)-1].Get("error.code").Str != "shutting_down" {
		t.Errorf("the stream ends with %s", events[len(events)-1])
	}
}

func TestTLSOnBothSides(t *testing.T) {
	t.Parallel()
	provider := new(fake.Provider)
	var resumed atomic.Bool
	upstream := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resumed.Store(r.TLS.DidResume)
		provider.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	provider.URL = upstream.URL

	// The test server's certificate is for 127.0.0.1, so it serves toolgate too.
	folder := t.TempDir()
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(folder, name)
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	key, err := x509.MarshalPKCS8PrivateKey(upstream.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certificate := write("cert.pem", "CERTIFICATE", upstream.Certificate().Raw)
	g := harness.StartProcess(t, provider,
		fmt.Sprintf("tls: {cert_file: %q, key_file: %q}", certificate, write("key.pem", "PRIVATE KEY", key)), "SSL_CERT_FILE="+certificate)

	secured := func() *wire {
		g.URL = strings.TrimPrefix(g.URL, "https://")
		w := dial(t, g.Gateway)
		trust := upstream.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
		w.Conn = tls.Client(w.Conn, &tls.Config{RootCAs: trust, ServerName: "127.0.0.1"})
		w.reader.Reset(w.Conn)
		return w
	}
	caller := secured()
	wantOK(t, caller.send(post(ask(claude, "Hi"))).reply())
	wantOK(t, caller.send(post(ask(claude, "Hi", `"stream":true`))).reply())
	provider.Queue(fake.Reply{Fault: fake.Stall})
	caller.send(post(ask(claude, "Hi")))
	sent := provider.Await(t, 3)
	_ = caller.Close()
	await(t, "the provider's connection to close", sent.HungUp())
	if wantOK(t, secured().send(post(ask(claude, "Hi"))).reply()); !resumed.Load() {
		t.Error("the next connection to the provider did not resume its TLS session")
	}

	untrusting := harness.StartProcess(t, provider, "")
	reply := untrusting.Chat(ask(claude, "Hi"))
	if wantError(t, reply, 502, "provider_unreachable"); !strings.Contains(reply.Body, "certificate") {
		t.Errorf("got %s", reply.Body)
	}
}

func TestReloadNamesWhatNeedsARestart(t *testing.T) {
	g := harness.Start(t, limitedTo(100))
	g.Configure(limitedTo(200))
	if must(t, g.App.Reload()); strings.Contains(g.Logs(), "restart") {
		t.Errorf("nothing needs a restart:\n%s", g.Logs())
	}
	g.Configure(limitedTo(300) + "\nlisten: 127.0.0.1:1\nadmin_listen: \"off\"\nstore: other.db\nlimits: {headers: 128KiB}")
	if must(t, g.App.Reload()); limitInForce(g) != 300 || !strings.Contains(g.Logs(), `["admin_listen","limits.headers","listen","store"]`) {
		t.Errorf("the limit is %d, and the log has:\n%s", limitInForce(g), g.Logs())
	}
	if reply := g.Chat("{}", "Cookie: "+strings.Repeat("a", 70<<10)); !strings.Contains(reply.Body, "65536 bytes") {
		t.Errorf("the refusal should name the limit in force: %s", reply.Body)
	}
}

func TestReloadAddsNoBudgetToAStoreThatFellBackToMemory(t *testing.T) {
	state := t.TempDir()
	must(t, os.Chmod(state, 0o500))
	if os.Mkdir(filepath.Join(state, "probe"), 0o700) == nil {
		t.Skip("this user can write anywhere")
	}
	const defaultStore = "\nstore: null"
	g := harness.Start(t, limitedTo(100)+defaultStore, "XDG_STATE_HOME="+state)
	must(t, g.App.Reload())
	g.Configure(limitedTo(100) + defaultStore + "\nbudgets: {all: {limit_usd: 1, period: day, strict: true}}")
	if err := g.App.Reload(); err == nil || !strings.Contains(err.Error(), "set store") {
		t.Errorf("got %v", err)
	}
}
