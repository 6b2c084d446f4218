// Command floor is the least that a proxy can do: it forwards bytes, reads no JSON, and flushes each event.
//
//	floor LISTEN UPSTREAM_URL
package main

import (
	"bufio"
	"bytes"
	"log"
	"net/url"
	"os"

	"github.com/valyala/fasthttp"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: floor LISTEN UPSTREAM_URL")
	}
	target := os.Args[2]
	upstream, err := url.Parse(target)
	if err != nil {
		log.Fatal(err)
	}
	client := &fasthttp.HostClient{Addr: upstream.Host, IsTLS: upstream.Scheme == "https", MaxConns: 10_000, StreamResponseBody: true}
	server := fasthttp.Server{MaxRequestBodySize: 32 << 20, Handler: func(ctx *fasthttp.RequestCtx) {
		if ctx.IsPost() { // anything else is a health check
			ctx.Request.SetRequestURI(target)
			forward(ctx, client)
		}
	}}
	log.Fatal(server.ListenAndServe(os.Args[1]))
}

func forward(ctx *fasthttp.RequestCtx, client *fasthttp.HostClient) {
	answer := fasthttp.AcquireResponse()
	if err := client.Do(&ctx.Request, answer); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusBadGateway)
		return
	}
	ctx.SetStatusCode(answer.StatusCode())
	ctx.SetContentTypeBytes(answer.Header.ContentType())
	if answer.Header.ContentLength() >= 0 {
		ctx.SetBody(answer.Body())
		fasthttp.ReleaseResponse(answer)
		return
	}
	ctx.SetBodyStreamWriter(func(w *bufio.Writer) {
		defer fasthttp.ReleaseResponse(answer)
		for lines := bufio.NewReader(answer.BodyStream()); ; {
			line, err := lines.ReadSlice('\n')
			_, _ = w.Write(line) // Flush reports the error
			if len(bytes.TrimSpace(line)) == 0 && w.Flush() != nil || err != nil && err != bufio.ErrBufferFull {
				return
			}
		}
	})
}
