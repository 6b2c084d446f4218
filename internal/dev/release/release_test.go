package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolgate/internal/dev/fake"
)

var install = flag.Bool("install", false, "build the program, install it as users do, and use it")

func needInstall(t *testing.T) (root string) {
	if !*install {
		t.Skip("slow; run: go test ./internal/dev/release -install")
	}
	root, err := filepath.Abs("../../..")
	must(t, err)
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, folder string, command ...string) string {
	t.Helper()
	out, err := (&release{root: folder}).run(nil, command[0], command[1:]...)
	must(t, err)
	return out
}

func TestInstallFromThePackages(t *testing.T) {
	r := release{root: needInstall(t), out: t.TempDir(), version: "v1.2.3-rc.1", deb: true}
	must(t, r.build([]target{{runtime.GOOS, runtime.GOARCH}}))
	name := "toolgate_1.2.3-rc.1_" + runtime.GOOS + "_" + runtime.GOARCH

	t.Run("archive", func(t *testing.T) {
		run(t, r.out, "tar", "-xzf", name+".tar.gz")
		for file, want := range map[string]string{"LICENSE": "The toolgate authors", "NOTICES": "==== github.com/valyala/fasthttp "} {
			if text, err := os.ReadFile(filepath.Join(r.out, name, file)); !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q (%v)", file, want, err)
			}
		}
		binary := filepath.Join(r.out, name, "toolgate")
		if got := run(t, r.out, binary, "version"); !strings.HasPrefix(got, "toolgate v1.2.3-rc.1,") {
			t.Errorf("the version is %q", got)
		}
		doTheMainJob(t, binary)
	})
	t.Run("deb", func(t *testing.T) {
		if _, err := exec.LookPath("dpkg-deb"); err != nil || runtime.GOOS != "linux" {
			t.Skip("needs dpkg-deb on Linux")
		}
		if got := run(t, r.out, "dpkg-deb", "--field", name+".deb", "Version"); got != "1.2.3~rc.1\n" {
			t.Errorf("the version is %q", got)
		}
		run(t, r.out, "dpkg-deb", "--extract", name+".deb", "root")
		doTheMainJob(t, filepath.Join(r.out, "root/usr/bin/toolgate"))
	})
}

// This one sees only what is committed.
func TestInstallFromAClone(t *testing.T) {
	root, clone, bin := needInstall(t), t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+root, ".")
	t.Setenv("GOBIN", bin)
	run(t, clone, "go", "install", "./cmd/toolgate")
	must(t, os.RemoveAll(clone))
	doTheMainJob(t, filepath.Join(bin, "toolgate"))
}

// doTheMainJob has an app's OpenAI request answered by Anthropic under a tool policy, in an empty home.
func doTheMainJob(t *testing.T, binary string) {
	home, provider := t.TempDir(), fake.Start(t)
	must(t, os.WriteFile(filepath.Join(home, "toolgate.yaml"), []byte(`
listen: 127.0.0.1:0
admin_listen: 127.0.0.1:0
operations:
  support:
    match: gpt-4o
    model: anthropic/claude-haiku-4-5
    tools: [{type: web_search, max_uses: 5}]
    input_overrides: {tools: true}
`), 0o600))
	serve := exec.CommandContext(t.Context(), binary, "serve")
	serve.Dir, serve.Env = home, []string{"HOME=" + home, "ANTHROPIC_API_KEY=key", "TOOLGATE_ANTHROPIC_BASE_URL=" + provider.URL}
	stderr, err := serve.StderrPipe()
	must(t, err)
	must(t, serve.Start())
	var baseURL, adminURL string
	var log strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stderr, &log))
	for baseURL == "" && lines.Scan() {
		baseURL, adminURL = gjson.Get(lines.Text(), "base_url").Str, gjson.Get(lines.Text(), "admin_url").Str
	}
	if baseURL == "" {
		t.Fatalf("toolgate did not start:\n%s", &log)
	}
	run(t, home, binary, "health", adminURL)

	ask := func(uses string) gjson.Result {
		resp, err := http.Post(baseURL+"/chat/completions", "application/json", strings.NewReader(
			`{"model":"gpt-4o","messages":[{"role":"user","content":"Hi"}],"seed":1,"tools":[{"type":"web_search","max_uses":`+uses+`}]}`))
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		must(t, resp.Body.Close())
		return gjson.ParseBytes(body)
	}
	provider.Queue(fake.Reply{Text: "Hello"})
	if answer := ask("2"); answer.Get("choices.0.message.content").Str != "Hello" || answer.Get("warnings.0.keys.0").Str != "seed" || answer.Get("usage.cost").Num <= 0 {
		t.Fatalf("the answer is %s", answer)
	}
	if sent := provider.Last(); sent.Format != fake.Anthropic || sent.Get("tools.0.max_uses").Int() != 2 {
		t.Errorf("the provider got %s", sent.Body)
	}
	if refusal := ask("6"); !refusal.Get("error").Exists() || len(provider.Requests()) != 1 {
		t.Errorf("a wider tool got %s", refusal)
	}

	must(t, serve.Process.Signal(syscall.SIGTERM))
	for lines.Scan() { // to the log's end
	}
	must(t, serve.Wait())
	if calls := strings.Count(log.String(), `"message":"call"`); calls != 2 {
		t.Errorf("%d of 2 calls were logged:\n%s", calls, &log)
	}
}

func TestTarballHasEachFolderOnceBeforeItsFiles(t *testing.T) {
	data, err := tarball(time.Unix(0, 0), []file{{"./usr/bin/a", 0o755, []byte("a")}, {"./usr/b", 0o600, nil}})
	must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	var got []string
	archive := tar.NewReader(plain)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		got = append(got, header.FileInfo().Mode().String()+" "+header.Name)
	}
	want := []string{"drwxr-xr-x ./", "drwxr-xr-x ./usr/", "drwxr-xr-x ./usr/bin/", "-rwxr-xr-x ./usr/bin/a", "-rw------- ./usr/b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTargets(t *testing.T) {
	if got, err := parseTargets("linux/arm64, darwin/amd64"); err != nil || !slices.Equal(got, []target{{"linux", "arm64"}, {"darwin", "amd64"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, list := range []string{"", "linux", "windows/amd64", "linux/386"} {
		if _, err := parseTargets(list); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}
