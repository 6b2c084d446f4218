// Package comfy makes and edits images on a ComfyUI server.
package comfy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"toolgate/internal/tools/remote"
	"toolgate/translate/span"
)

const (
	maxImage = 32 << 20
	// The history is asked for soon at first, and then less and less often.
	firstPoll, slowestPoll = 10 * time.Millisecond, 500 * time.Millisecond
	cleanUpTimeout         = 2 * time.Second
	// lateID is how long the id of an abandoned job is waited for. A server that loads a model answers slowly.
	lateID = time.Minute
)

// A Client talks to one server.
type Client struct {
	server     *remote.Backend
	checkpoint string
}

// New returns a Client whose workflows load the checkpoint.
func New(baseURL, checkpoint string) (*Client, error) {
	server, err := remote.NewBackend("the image backend", baseURL, maxImage)
	return &Client{server: server, checkpoint: checkpoint}, err
}

// A Job asks for one image.
type Job struct {
	Workflow      Workflow
	Prompt        string
	Width, Height int
	// Input is the file to edit, if any.
	Input []byte
}

// An Image is a file and its media type.
type Image struct {
	Type string
	Data []byte
}

// A file is how the server refers to an image that it holds.
type file struct {
	Filename  string `json:"filename"`
	Subfolder string `json:"subfolder"`
	Type      string `json:"type"`
}

// Run uploads the input, queues the workflow, waits and downloads the image.
// Any error is a [*remote.Error].
func (c *Client) Run(ctx context.Context, job *Job) (Image, error) {
	upload, err := c.upload(ctx, job.Input)
	if err != nil {
		return Image{}, err
	}
	id, err := c.queue(ctx, job.Workflow.fill(job, c.checkpoint, upload))
	if err != nil {
		return Image{}, err
	}
	output, err := c.wait(ctx, id)
	c.forget(ctx, id, err == nil)
	if err != nil {
		return Image{}, err
	}
	return c.download(ctx, output)
}

// upload returns the name by which a workflow loads the image.
func (c *Client) upload(ctx context.Context, image []byte) (string, error) {
	if image == nil {
		return "", nil
	}
	extension, _ := strings.CutPrefix(http.DetectContentType(image), "image/")
	if !slices.Contains([]string{"png", "jpeg", "webp", "gif"}, extension) {
		return "", remote.Fail(remote.InvalidInput, "the image to edit is not PNG, JPEG, WebP or GIF")
	}
	// Named for its content, one caller's image never replaces another's.
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writes to memory cannot fail
	part, _ := form.CreateFormFile("image", fmt.Sprintf("toolgate-%x.%s", sha256.Sum256(image), extension))
	_, _ = part.Write(image)
	_ = form.Close()

	var stored struct {
		Name      string `json:"name"`
		Subfolder string `json:"subfolder"`
	}
	err := c.call(ctx, remote.Request{Path: "/upload/image", ContentType: form.FormDataContentType(), Body: &body}, &stored)
	return path.Join(stored.Subfolder, stored.Name), err
}

// queue returns the id of a new job. Only that id can stop the job, so the
// request outlives ctx, and a job whose id comes too late is stopped then.
func (c *Client) queue(ctx context.Context, graph span.Raw) (string, error) {
	type receipt struct {
		id  string
		err error
	}
	queued := make(chan receipt)
	if ctx.Err() == nil {
		go func() {
			patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
			defer cancel()
			defer context.AfterFunc(ctx, func() { time.AfterFunc(lateID, cancel) })()
			id, err := c.submit(patient, graph)
			select {
			case queued <- receipt{id, err}:
			case <-ctx.Done():
				if err == nil {
					c.forget(ctx, id, false)
				}
			}
		}()
	}
	select {
	case r := <-queued:
		return r.id, r.err
	case <-ctx.Done():
		return "", remote.Explain(ctx, nil, remote.Unavailable, "the job was abandoned")
	}
}

func (c *Client) submit(ctx context.Context, graph span.Raw) (id string, err error) {
	var w span.Writer
	w.Object("").Raw("prompt", graph).End()
	status, body, err := c.server.Do(ctx, post("/prompt", &w))
	var queued struct {
		ID string `json:"prompt_id"`
	}
	switch {
	case err != nil:
		return "", err
	case status == http.StatusBadRequest:
		return "", remote.Fail(remote.Unavailable, "the image backend refused the workflow; it may lack the checkpoint or a node")
	case status != http.StatusOK:
		return "", c.server.Refusal(status)
	case span.Decode(body, &queued) != nil || queued.ID == "":
		return "", c.server.Garbled()
	}
	return queued.ID, nil
}

// An outcome is a job's entry in the history, which appears once the job has ended.
type outcome struct {
	Status struct {
		Word string `json:"status_str"`
	} `json:"status"`
	Outputs map[string]struct {
		Images []file `json:"images"`
	} `json:"outputs"`
}

func (c *Client) wait(ctx context.Context, id string) (file, error) {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		var history map[string]outcome
		if err := c.call(ctx, remote.Request{Path: "/history/" + id}, &history); err != nil {
			return file{}, err
		}
		if ended, ok := history[id]; ok {
			return ended.image()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done(): // the next call says so
		}
	}
}

// image picks what the workflow saved, or failing that what it previewed.
func (o *outcome) image() (file, error) {
	var files []file
	for _, node := range slices.Sorted(maps.Keys(o.Outputs)) {
		files = append(files, o.Outputs[node].Images...)
	}
	if o.Status.Word == "error" || len(files) == 0 {
		return file{}, remote.Fail(remote.Unavailable, "the image backend ran the workflow and made no image")
	}
	return files[max(0, slices.IndexFunc(files, func(f file) bool { return f.Type == "output" }))], nil
}

func (c *Client) download(ctx context.Context, f file) (Image, error) {
	query := url.Values{"filename": {f.Filename}, "subfolder": {f.Subfolder}, "type": {f.Type}}
	status, body, err := c.server.Do(ctx, remote.Request{Path: "/view", Query: query})
	image := Image{Type: http.DetectContentType(body), Data: body}
	switch {
	case err != nil:
		return Image{}, err
	case status != http.StatusOK:
		return Image{}, c.server.Refusal(status)
	case !strings.HasPrefix(image.Type, "image/"):
		return Image{}, c.server.Garbled()
	}
	return image, nil
}

// forget takes the prompt out of the server's history, and stops a job that
// nobody waits for. It is a courtesy, so failures are ignored.
func (c *Client) forget(ctx context.Context, id string, ended bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	var deletion, interruption span.Writer
	deletion.Object("").Strings("delete", []string{id}).End()
	if !ended {
		_, _, _ = c.server.Do(ctx, post("/queue", &deletion))
		// Older servers interrupt whatever runs, whichever id they are given.
		if c.isRunning(ctx, id) {
			_, _, _ = c.server.Do(ctx, post("/interrupt", interruption.Object("").String("prompt_id", id).End()))
		}
	}
	_, _, _ = c.server.Do(ctx, post("/history", &deletion))
}

func (c *Client) isRunning(ctx context.Context, id string) bool {
	var queue struct {
		Running [][]span.Raw `json:"queue_running"` // each is [number, id, …]
	}
	return c.call(ctx, remote.Request{Path: "/queue"}, &queue) == nil &&
		slices.ContainsFunc(queue.Running, func(job []span.Raw) bool { return len(job) > 1 && job[1].Text().Unquote() == id })
}

func (c *Client) call(ctx context.Context, request remote.Request, answer any) error {
	status, body, err := c.server.Do(ctx, request)
	switch {
	case err != nil:
		return err
	case status != http.StatusOK:
		return c.server.Refusal(status)
	case span.Decode(body, answer) != nil:
		return c.server.Garbled()
	}
	return nil
}

func post(path string, body *span.Writer) remote.Request {
	return remote.Request{Path: path, ContentType: "application/json", Body: bytes.NewReader(body.Bytes())}
}
