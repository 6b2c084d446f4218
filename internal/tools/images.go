package tools

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"toolgate/internal/tools/comfy"
	"toolgate/internal/tools/remote"
	"toolgate/translate"
	"toolgate/translate/span"
)

const (
	// MaxImages is the most that one request may ask for.
	MaxImages = 10

	minSide, defaultSide, maxSide = 64, 1024, 2048

	inlineStart = "![image](data:image/"
)

// An Image is a file and its media type.
type Image = comfy.Image

// An ImageRequest asks for new images, or for edits of one.
type ImageRequest struct {
	Prompt string
	// N is how many; 0 means 1.
	N int
	// Size is WIDTHxHEIGHT. With "" or "auto", a new image is square and an edit keeps its shape.
	Size string
	// Input is the file to edit. Without one, images are made from the prompt alone.
	Input []byte
}

// Images makes what request asks for, one image after another. Any error is a
// [*remote.Error], and comes with the images that were made before it.
func (b *Box) Images(ctx context.Context, request ImageRequest) ([]Image, error) {
	job, err := b.imageJob(&request)
	if err != nil {
		return nil, err
	}
	var images []Image
	for range max(request.N, 1) {
		ctx, cancel := context.WithTimeout(ctx, b.ImageBackend.Timeout)
		image, err := b.painter.Run(ctx, job)
		cancel()
		if err != nil {
			return images, err
		}
		images = append(images, image)
	}
	return images, nil
}

func (b *Box) imageJob(request *ImageRequest) (*comfy.Job, error) {
	switch {
	case !b.Offers(translate.ImageGeneration):
		return nil, errTurnedOff
	case strings.TrimSpace(request.Prompt) == "":
		return nil, remote.Fail(remote.InvalidInput, "prompt is empty")
	case request.N < 0 || request.N > MaxImages:
		return nil, remote.Fail(remote.InvalidInput, "n must be from 1 to %d", MaxImages)
	}
	job := &comfy.Job{Workflow: b.generation, Prompt: request.Prompt, Width: defaultSide, Height: defaultSide}
	if request.Input != nil {
		job = &comfy.Job{Workflow: b.edit, Prompt: request.Prompt, Input: request.Input}
	}
	if request.Size == "" || request.Size == "auto" {
		return job, nil
	}
	width, height, _ := strings.Cut(strings.ToLower(request.Size), "x")
	job.Width, _ = strconv.Atoi(strings.TrimSpace(width))
	job.Height, _ = strconv.Atoi(strings.TrimSpace(height))
	if min(job.Width, job.Height) < minSide || max(job.Width, job.Height) > maxSide || job.Width%8 != 0 || job.Height%8 != 0 {
		return nil, remote.Fail(remote.InvalidInput, "size must be WIDTHxHEIGHT, each a multiple of 8 from %d to %d", minSide, maxSide)
	}
	return job, nil
}

func (s *Session) paint(ctx context.Context, request ImageRequest, result *Result) error {
	images, err := s.box.Images(ctx, request)
	if err != nil {
		return err
	}
	data := base64.StdEncoding.EncodeToString(images[0].Data)
	result.Inline = inlineStart + strings.TrimPrefix(images[0].Type, "image/") + ";base64," + data + ")"

	s.mu.Lock()
	defer s.mu.Unlock()
	s.images = append(s.images, span.Text(data))
	result.Text = fmt.Sprintf("Image %d is made, and the user can see it. Do not write a link to it.", len(s.images))
	return nil
}

func (s *Session) repaint(ctx context.Context, prompt, which string, result *Result) error {
	s.mu.Lock()
	images := s.images
	s.mu.Unlock()
	number := len(images)
	if which != "" {
		number, _ = strconv.Atoi(which)
	}
	if number < 1 || number > len(images) {
		return remote.Fail(remote.InvalidInput, "there is no such image to edit; this turn has %d", len(images))
	}
	input, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(images[number-1].Unquote(), "=\r\n"))
	if err != nil || len(input) == 0 {
		return remote.Fail(remote.InvalidInput, "only an image that was attached as base64 data can be edited")
	}
	return s.paint(ctx, ImageRequest{Prompt: prompt, Input: input}, result)
}

// WithoutInlineImages puts a word in place of each [Result.Inline] in the text
// of an earlier answer, so that a model is never sent an image's bytes as text.
func WithoutInlineImages(text span.Text) span.Text {
	// Some JSON encoders escape the slash, so the search stops short of it.
	start := strings.TrimSuffix(inlineStart, "/")
	if !strings.Contains(string(text), start) {
		return text
	}
	parts := strings.Split(string(text), start)
	for i := 1; i < len(parts); i++ {
		_, parts[i], _ = strings.Cut(parts[i], ")")
	}
	return span.Text(strings.Join(parts, "[an image was shown here]"))
}
