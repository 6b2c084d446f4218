// Command floor is the least that a proxy can do: it forwards bytes, reads no JSON, and flushes each event.
//
//	floor LISTEN UPSTREAM_URL
package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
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
	ctx.SetBodyStream(events{bufio.NewReader(answer.BodyStream()), answer}, -1)
}

// events is a fasthttp.BodyWriterTo, whose every Write is flushed. A stream writer's pipe would merge some events.
type events struct {
	*bufio.Reader
	answer *fasthttp.Response
}

func (events) SupportsBodyWriteTo() bool { return true }

func (e events) WriteTo(w io.Writer) (total int64, err error) {
	var event []byte
	for {
		line, err := e.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return total, err
		}
		if event = append(event, line...); bytes.HasSuffix(event, []byte("\n\n")) || bytes.HasSuffix(event, []byte("\n\r\n")) {
			if _, err := w.Write(event); err != nil {
				return total, err
			}
			total, event = total+int64(len(event)), event[:0]
		}
	}
}

func (e events) Close() error {
	fasthttp.ReleaseResponse(e.answer)
	return nil
}
