package page

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// article returns a page of about size bytes, with a menu and a footer around its text.
func article(size int) string {
	var page strings.Builder
	page.WriteString(`<!doctype html><title>Tides of the North Sea</title><script>track("<p>x</p>")</script>
		<nav class="menu"><a href="/">Home</a></nav><article><noscript>Turn on JavaScript</noscript>`)
	for i := 0; page.Len() < size-1024; i++ {
		fmt.Fprintf(&page, `<h2>Part %d</h2><p>The tide rises <b>twice</b> a day, as <a href="/tables">the tables</a> show. %s</p>
			<ul><li>Spring tides<li>Neap tides</ul>`, i, strings.Repeat("The moon pulls the water, and the coast shapes it. ", 8))
	}
	return page.String() + `</article><footer class="footer">Cookie notice</footer>`
}

func convert(t testing.TB, source string, enough int) Page {
	t.Helper()
	page, err := fromHTML(t.Context(), source, mustParse(t, "https://site.example/docs/page"), enough)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestArticleLosesItsSurroundings(t *testing.T) {
	page := convert(t, article(4000), enough)
	const want = "## Part 0\n\nThe tide rises **twice** a day, as [the tables](https://site.example/tables) show."
	if page.Title != "Tides of the North Sea" || page.Partial || !strings.HasPrefix(page.Text, want) || !strings.HasSuffix(page.Text, "- Neap tides") {
		t.Errorf("got %+v", page)
	}
}

func TestLongArticleIsConvertedOnlyAsFarAsItIsRead(t *testing.T) {
	whole, start := convert(t, article(20_000), enough), convert(t, article(20_000), 3000)
	if !start.Partial || len(start.Text) < 3000 || len(start.Text) > 6000 || start.Text[:3000] != whole.Text[:3000] {
		t.Errorf("got %d bytes of %d, partial: %v", len(start.Text), len(whole.Text), start.Partial)
	}
}

func TestOtherPagesKeepTheirText(t *testing.T) {
	for source, want := range map[string]string{
		`<nav><a href="a">Docs</a></nav><footer>Open 9 to 5</footer>`:     "[Docs](https://site.example/docs/a)\n\nOpen 9 to 5",
		`<table><tr><th>Port<th>Tide<tr><td>Hull<td>7 m</table>`:          "| Port | Tide |\n|---|---|\n| Hull | 7 m |",
		`<pre><code class="language-go">if a &lt; b {}</code></pre>`:      "```go\nif a < b {}\n```",
		`<p>a<img src="data:image/png;base64,AAAA"><style>p{}</style>b`:   "ab",
		`<noscript><p>Plain version</p></noscript><script src="a"/><p>ok`: "Plain version\n\nok",
		`<p><b>unclosed<p>Fish &amp; chips`:                               "**unclosed**\n\nFish & chips",
	} {
		if got := convert(t, source, enough).Text; got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestHiddenTextIsLeftOutOfEveryPage(t *testing.T) {
	for _, hidden := range []string{
		`<div hidden><p>unseen</div>`, `<b hidden>unseen</b>`, `<img hidden src=a alt=unseen>`, `<template><p>unseen</template>`,
		`<p style="color:red; DISPLAY : none !important">unseen</p>`, `<p style="visibility:hidden">unseen</p>`,
		`<span aria-hidden="true">unseen</span>`, `<div role=dialog aria-modal=true>unseen</div>`,
		`<table><tr><td aria-hidden=true>unseen<td>a</table>`, `<noscript><p hidden>unseen</p></noscript>`,
	} {
		for _, source := range []string{hidden + hidden + "<p>The tide", strings.Replace(article(4000), "<h2>", hidden+"<h2>", 1)} {
			if got := convert(t, source, enough).Text; strings.Contains(got, "unseen") || !strings.Contains(got, "The tide") {
				t.Errorf("%s: got %.80q", hidden, got)
			}
		}
	}
}

func TestWhatOnlyLooksHiddenIsRead(t *testing.T) {
	for _, tag := range []string{
		`<body style="display:none">`, `<html hidden>`, `<p aria-hidden=false>`, `<p style="backface-visibility:hidden">`,
		`<p hidden=until-found>`, `<p aria-hidden=true class=mwe-math-fallback-image-inline>`,
	} {
		if got := convert(t, tag+"seen", enough).Text; got != "seen" {
			t.Errorf("%s: got %q", tag, got)
		}
	}
}

func TestWhatWaitsForAScriptIsRead(t *testing.T) {
	for source, want := range map[string]string{
		`<p>Loading</p><div hidden id="S:0"><p>seen<p hidden>unseen</div>`:                            "Loading\n\nseen",
		`<body><noscript>Enable scripts</noscript><div hidden>seen</div>`:                             "Enable scripts\n\nseen",
		`<title>Shop</title><div style="visibility:hidden"><p>seen</p></div> <script>show()</script>`: "seen",
	} {
		if got := convert(t, source, enough).Text; got != want {
			t.Errorf("%s: got %q", source, got)
		}
	}
}

func TestSelfClosedTagHidesNothing(t *testing.T) {
	for _, tag := range []string{`<svg><title/><path d="M0"/></svg>`, "<title/>", `<textarea name="a"/>`, "<xmp/>"} {
		if got := convert(t, tag+"<p>Hello<script>track()</script><p>World", enough).Text; got != "Hello\n\nWorld" {
			t.Errorf("after %s: %q", tag, got)
		}
	}
}

func TestNumbersDoNotRunTogether(t *testing.T) {
	for source, want := range map[string]string{
		`10<sup>3</sup> m, log<sub>2</sub>8<sup></sup>`:                             "10^(3) m, log_(2)8",
		`<table role=presentation><tr><td>12<td>34</table>`:                         "12 34",
		`<table><tr><th>12<td>34<td><h3>56</h3></table>`:                            "12 34 ### 56",
		`<select><option>10<option>20</select><button>5</button><button>6</button>`: "10 20 5 6",
		`<center>1</center><center>2</center><details><summary>3</summary>4`:        "1 2 3 4",
		`<svg><text>10</text><text>20</text></svg>`:                                 "10 20",
		`<math><mfrac><mn>1</mn> <msup><mn>2</mn><mn>3</mn></msup></mfrac></math>`:  "frac(1 , sup(2, 3))",
	} {
		if got := strings.Join(strings.Fields(convert(t, source, enough).Text), " "); got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestCellsKeepTheirPlace(t *testing.T) {
	for rows, want := range map[string]string{
		`<tr><td>a<td>1<tr><td>b<td>2<tr><th>Sum<td>3`:                         "|a|1| |b|2| |Sum|3|",
		`<tr><td aria-hidden=true>x<td>a<td hidden>y<tr><td>1<td>2`:            "||a| |1|2|",
		`<tr><td>a|b<td>1<tr><td><code>c|d</code><td>2`:                        "|a\\|b|1| |`c|d`|2|",
		`<tr><td colspan=2>a<td rowspan=2>b<td>c<tr><td>1<td>2<td>4`:           "|a||b|c| |1|2||4|",
		`<tr><td rowspan=3>a<td>b<td>c<tr><td rowspan=2>d<td>e<tr><td>f`:       "|a|b|c| ||d|e| |||f|",
		`<tr><td rowspan=2>a<td>b<td>c<td>d<tr><td>e<td colspan=2>f<tr><td>g`:  "|a|b|c|d| ||e|f|| |g||||",
		`<tr><td rowspan=2>a<td>b<td rowspan=2 colspan=2>c<td>d<tr><td>e<td>f`: "|a|b|c||d| ||e|||f|",
		`<tr><th colspan=2>a<th colspan=2>b<tr><td>1<td>2<td>3<td>4`:           "|a||b|| |1|2|3|4|",
		`<tr><td>a<td rowspan=2>b<td>c<tr><td>d<td colspan=2>e<td>f`:           "|a|b|c||| |d||e||f|",
	} {
		lines := strings.Fields(strings.ReplaceAll(convert(t, "<table>"+rows+"</table>", enough).Text, " ", ""))
		if got := strings.Join(slices.Delete(lines, 1, 2), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", rows, got, want)
		}
	}
}

func TestLinksStartFromTheBase(t *testing.T) {
	const base = `<base target="_top"><base href="/v2/"><base href="/v3/">`
	for _, source := range []string{`<a href="tables">the tables</a>`, strings.ReplaceAll(article(4000), `"/tables"`, "tables")} {
		if got := convert(t, base+source, enough).Text; !strings.Contains(got, "(https://site.example/v2/tables)") {
			t.Errorf("got %.200q", got)
		}
	}
}

// costlyPages are small for the work that they would cause, with n repeats.
func costlyPages(n int) map[string]string {
	repeat := strings.Repeat
	var unclosed, attributes strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for i := range 4 * n {
		fmt.Fprintf(&attributes, " a%d", i)
	}
	return map[string]string{
		"reopened formatting": "<p>" + unclosed.String() + repeat("<p>text", n),
		"hidden in svg":       "<svg><style><p>" + unclosed.String() + repeat("<p>x", n) + "</style><p>text",
		"reopened link":       `<p><a href="/` + repeat("a", 2000) + `">` + repeat("<p>text", n),
		"many attributes":     "<p" + attributes.String() + ">text",
		"huge spans":          `<table><tr><td colspan=999999999 rowspan=999999999>text</table>`,
		"spans in svg":        `<table><tr><td>text<td><svg><tr><td colspan=999999999 rowspan=999999999></svg></table>`,
		"many spans":          "<table>" + repeat("<tr><td colspan=1000 rowspan=1000>text", n/100),
		"wide spans":          "<table><tr>" + repeat("<td colspan=1000>text", 400),
		"tall spans":          "<table><tr>" + repeat("<td rowspan=1000><td>", n/200) + repeat("<tr><td>text<td>text", n/100),
		"superscripts":        repeat("text<sup>1</sup>", n),
		"blank lines":         repeat("<ol start=1000000000><li>", 12) + "<pre>text" + repeat("\n", 10*n) + "text",
		"ragged table":        "<table><tr>" + repeat("<td>text", n/2) + repeat("<tr><td>a", n/4),
		"nested quotes":       repeat("<blockquote>", 500) + repeat("text<br>", n),
		"nested lists":        repeat("<ul><li>", 12) + "<pre>" + repeat("text\n", 8*n),
		"nested tables":       repeat("<table><tr><td>text", 100),
		"nested divisions":    repeat(repeat("<div>text, text", 30)+repeat("</div>", 30), n/60),
		"split text":          repeat("text and more of the same text<input>", n),
		"line breaks":         "text" + repeat("<br>", n),
		"flat paragraphs":     repeat("<p>text, and more of the same text</p>", n),
		"flat emphasis":       repeat("<b>text and more of the same</b>", n),
		"flat links":          repeat(`<div><a href="/a">text</a></div>`, n),
		"escapes":             "text" + repeat("*_[`#", 8*n),
		"long title":          "<title>" + repeat("a - ", 8*n) + "</title>text",
	}
}

func TestCostlyPagesStillGiveTheirText(t *testing.T) {
	for name, source := range costlyPages(1000) {
		t.Run(name, func(t *testing.T) {
			root, _, err := parse(source)
			if err != nil {
				t.Fatal(err)
			}
			nodes := 0
			for range root.Descendants() {
				nodes++
			}
			if tags := strings.Count(source, "<"); nodes > 4*tags+8 {
				t.Errorf("%d tags became %d nodes", tags, nodes)
			}
			if text := convert(t, source, enough).Text; !strings.Contains(text, "text") || len(text) > 4<<20 {
				t.Errorf("got %d bytes: %.80q", len(text), text)
			}
		})
	}
}

func TestPageIsCutAtMaxTags(t *testing.T) {
	markup, whole := simplify(strings.Repeat("<p>", maxTags+1))
	if whole || markup.Len() != maxTags*len("<p>") {
		t.Errorf("got %d bytes, whole: %v", markup.Len(), whole)
	}
}

func BenchmarkArticle200KB(b *testing.B) {
	source := article(200_000)
	b.ReportAllocs()
	for b.Loop() {
		convert(b, source, enough)
	}
}

func BenchmarkCostlyPages(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		for name, source := range costlyPages(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					convert(b, source, enough)
				}
			})
		}
	}
}

// The peak is the whole process's, so run this benchmark alone.
func Benchmark64ReadsOf4MiB(b *testing.B) {
	limits := testLimits()
	limits.Timeout = 15 * time.Second
	reader, address := NewReader(limits), serve(b, serving("text/html", article(4<<20)))
	for b.Loop() {
		var reads sync.WaitGroup
		for range 64 {
			reads.Go(func() {
				if _, err := read(b, reader, address); err != nil {
					b.Error(err)
				}
			})
		}
		reads.Wait()
	}
	status, _ := os.ReadFile("/proc/self/status") // on Linux
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		kilobytes, _ := strconv.ParseFloat(string(peak[1]), 64)
		b.ReportMetric(kilobytes/1024, "peak-MiB")
	}
}
