package console

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const shop = `
providers:
  anthropic: {api_key: anthropic-key, base_url: "${FAKE}"}
  openai:    {api_key: openai-key, base_url: "${FAKE}/v1"}
  gemini:    {api_key: gemini-key, base_url: "${FAKE}"}
keys:
  shop: {key: shop-secret}
operations:
  support:
    match: [gpt-4o, "gpt-4o-*"]
    model: anthropic/claude-haiku-4-5
    fallbacks: [openai/gpt-5-mini]
    max_output_tokens: 1024
    tools:
      - {type: web_search, max_uses: 3, allowed_domains: [example.com]}
    input_overrides: {tools: true, functions: true, parameters: [temperature, max_tokens]}
  news:
    model: gemini/gemini-3.5-flash
    tools: [web_search]
  legacy:
    mode: observe
    match: [gpt-4.1]
    model: openai/gpt-4.1-mini
budgets:
  support-daily: {limit_usd: 5, period: day, strict: true, operations: [support]}
  monthly: {limit_usd: 20, period: month}
`

const asShop = "Authorization: Bearer shop-secret"

func chat(model, more string) string {
	return `{"model":"` + model + `","messages":[{"role":"user","content":"What is the weather in Kyiv today?"}]` + more + `}`
}

func TestInABrowser(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"build": buildAndPublish, "locked": editALockedFile, "try": tryAndSend, "traffic": lookAtTraffic, "empty": lookAtNothing,
	} {
		t.Run(name, func(t *testing.T) { test(t, &browser{t, b.ctx}) })
	}
}

func buildAndPublish(t *testing.T, b *browser) {
	g := harness.Start(t, shop)
	wantStatus(t, "before", g.Chat(chat("research", ""), asShop), http.StatusNotFound)
	b.open(g.AdminURL + "/builder")
	b.photograph("builder-new")
	b.write("name", "research")
	b.set("t0.model", "anthropic/claude-haiku-4-5")
	b.write("max_output_tokens", "2000")
	bare := b.text("ceiling")
	wantText(t, bare, "At most $")
	wantText(t, b.text("t0.web_search.row"), "$10.00 per 1,000")

	b.press("t0.web_search.on")
	b.want(`$("t0.web_search.max_uses").value + document.activeElement.id`, "5t0.web_search.on")
	b.want(`$("t0.web_search.search_context_size")`, "null")
	if b.text("ceiling") == bare {
		t.Errorf("with search, the ceiling is still %q", bare)
	}
	b.write("t0.web_search.allowed_domains", "arxiv.org, nature.com")
	b.press("t0.web_fetch.on")
	b.press("t0.add_function")
	b.want(`document.activeElement.id`, "t0.f0.name")
	b.write("t0.f0.name", "save_note")
	b.write("t0.f0.description", "Keep a finding for later")

	b.set("t0.model", "openai/gpt-5-mini")
	wantText(t, b.text("t0.web_fetch.row"), "does not have the tool web_fetch")
	b.want(`[$("t0.web_fetch.on").checked, getComputedStyle($("t0.web_fetch.row").firstElementChild).opacity < 1, $("preview").disabled]`, "true,true,true")
	b.photograph("builder-greyed")
	b.set("t0.model", "anthropic/claude-haiku-4-5")
	b.press("add_fallback")
	b.set("t1.model", "openai/gpt-5-mini")
	wantText(t, b.text("t1.web_fetch.row"), "does not have the tool web_fetch")
	b.want(`$("preview").disabled`, "true")
	b.press("t1.own")
	b.want(`$("t1.web_search.allowed_domains").value + $("t1.f0.name").value`, "arxiv.org, nature.comsave_note")
	b.press("t1.own")
	b.press("t0.web_fetch.on")
	b.press("overrides.tools")
	b.press("validate")
	wantText(t, b.text("findings"), "passes every check")
	b.photograph("builder")

	b.press("preview")
	wantText(t, b.text("difference"), "+  research:", "max_uses: 5")
	b.photograph("builder-difference")
	b.press("publish")
	wantText(t, b.text("published"), "research is in force")

	reply := g.Chat(chat("research", `,"temperature":1`), asShop)
	wantText(t, reply.Get("warnings").Raw, "temperature")
	wantText(t, g.Fake.Last().Get("tools").Raw, `"max_uses":5`, `["arxiv.org","nature.com"]`, "save_note")
	wantText(t, g.Chat(chat("research", `,"tools":[{"type":"web_fetch"}]`), asShop).Body, "tool_not_allowed")
	b.open(g.AdminURL + "/")
	wantText(t, b.text("op-research"), "At most $", "openai/gpt-5-mini")
	wantText(t, b.text("op-news"), "not guaranteed")
	b.photograph("operations")
	b.do(chromedp.EmulateViewport(390, 800))
	defer b.do(chromedp.EmulateViewport(1280, 860))
	for _, page := range []string{"/", "/builder?operation=research", "/try", "/traffic"} {
		b.open(g.AdminURL + page)
		b.want(`document.documentElement.scrollWidth <= innerWidth || location.pathname`, "true")
	}
}

func editALockedFile(t *testing.T, b *browser) {
	g := harness.Start(t, shop+"admin_key: admin-secret\n")
	must(t, os.Chmod(g.ConfigPath, 0o400))
	b.open(strings.Replace(g.AdminURL, "://", "://me:admin-secret@", 1) + "/builder?operation=support")
	b.set("format.type", "json_schema")
	b.press("t1.remove")
	b.photograph("builder-format")
	b.press("preview")
	wantText(t, b.text("publication"), "read-only", "json_schema", "Copy the YAML")
	b.photograph("builder-locked")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.want(`$("publication").open + document.activeElement.id`, "falsepreview")
}

func tryAndSend(t *testing.T, b *browser) {
	g := harness.Start(t, shop)
	b.open(g.AdminURL + "/try?operation=support")
	wantText(t, b.text("explanation"), "At most $", "/v1/messages")
	b.set("operation", "")
	b.set("request", chat("gpt-4o", `,"tools":[{"type":"web_search","max_uses":9}]`))
	wantText(t, b.text("explanation"), "Refused with 422", "max_uses_exceeds_node")
	b.photograph("try-refused")
	b.set("request", chat("gpt-4o", `,"seed":1,"temperature":0.2`))
	wantText(t, b.text("ignored"), "seed")
	wantText(t, b.text("kept"), "temperature", "web_search")

	send := func(reply fake.Reply) {
		g.Fake.Queue(reply)
		b.press("send")
		b.do(chromedp.WaitVisible(byID("send")))
	}
	const markup = "<img src=x>"
	send(fake.Reply{Text: markup, Tools: []fake.ToolRun{{Tool: fake.Search, Input: "q", Sources: []fake.Source{{URL: "javascript:alert(1)", Title: markup, Text: markup}}}}})
	b.want(`$("content").textContent + $("citations").children.length + $("answer").querySelectorAll("img, li a").length`, markup+"10")

	release := make(chan struct{})
	g.Fake.Queue(fake.Reply{Text: "Shown before the end.", Fault: fake.Stall, After: -1, Release: release})
	b.press("send")
	b.do(chromedp.WaitVisible(byID("content")), chromedp.WaitVisible(byID("stop")))
	close(release)
	b.do(chromedp.WaitVisible(byID("send")))

	b.set("request", chat("news", `,"temperature":0.2`))
	send(fake.Reply{})
	wantText(t, b.text("answer"), "is sunny today", "tokens in")
	b.want(`$("citations").querySelector("a").protocol`, "https:")
	b.do(chromedp.WaitVisible(byID("suggestions")))
	b.want(`$("suggestions").sandbox`, "allow-popups allow-popups-to-escape-sandbox")
	b.photograph("try")
}

func lookAtTraffic(t *testing.T, b *browser) {
	g := harness.Start(t, shop)
	g.Fake.Script(func(*fake.Request) fake.Reply {
		return fake.Reply{Usage: &fake.Usage{Input: 150_000, Output: 900, Searches: 2}}
	})
	for range 3 {
		g.Chat(chat("gpt-4o", `,"seed":7`), asShop)
		g.Chat(chat("gpt-4o", `,"seed":7,"top_p":1`), asShop)
		g.Chat(chat("gpt-4.1", `,"temperature":0,"tools":[{"type":"web_search"}]`), asShop)
		g.Chat(chat("news", ""), asShop)
	}
	g.Chat(chat("gpt-4o", `,"tools":[{"type":"web_fetch"}]`), asShop)
	g.Fake.Script(func(r *fake.Request) fake.Reply {
		if r.Format == fake.Anthropic {
			return fake.Reply{Status: http.StatusServiceUnavailable}
		}
		return fake.Reply{}
	})
	id := g.Chat(chat("gpt-4o", `,"seed":7,"stream":true`), asShop).Header.Get("X-Toolgate-Execution-Id")

	b.open(g.AdminURL + "/traffic")
	b.want(`$("ignored").querySelector("tr").innerText.split(/\s+/)`, "seed,support,7")
	b.want(`document.querySelectorAll(".chart rect").length + "," + document.querySelectorAll(".budget").length`, "3,2")
	wantText(t, b.text("refused"), "tool_not_allowed")
	wantText(t, b.text("suggested"), "legacy", "Open in the builder")
	b.photograph("traffic")
	b.set("outcome", "refused")
	wantText(t, b.text("executions"), "1 of 1")
	b.want(`new URLSearchParams(location.search).get("outcome")`, "refused")

	b.open(g.AdminURL + "/traffic/execution?id=" + id)
	wantText(t, b.text("main"), "anthropic/claude-haiku-4-5", "openai/gpt-5-mini", "Answered")
	b.photograph("execution")
}

func lookAtNothing(t *testing.T, b *browser) {
	g := harness.Start(t, "")
	b.open(g.AdminURL + "/")
	wantText(t, b.text("main"), "No policy yet")
	b.photograph("operations-empty")
	b.open(g.AdminURL + "/traffic")
	wantText(t, b.text("main"), "No calls yet")
	b.photograph("traffic-empty")
}
