package tools_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

var madeBase64 = base64.StdEncoding.EncodeToString([]byte(madePNG))

const imageTools = "{type: image_generation, max_uses: 1}, {type: image_edit, max_uses: 1}"

func TestImagesAreInlineAndNeverSentBackAsText(t *testing.T) {
	eachWay(t, func(t *testing.T, model string, streamed bool) {
		s := setup{model: model, tools: imageTools}
		if model != localModel {
			s.models = model + ": {image_tools: {generation: 0.04, edit: 0.05}}"
		}
		w := newWorld(t, s)
		w.Fake.Queue(calls(call("image_generation", "prompt", "a boat")), calls(call("image_edit", "prompt", "at night"), call("order", "id", "7")),
			says("Ordered."), says("Glad you like it."))
		messages := []string{user("Draw a boat, and order a print.")}
		first := w.ask(streamed, function("order"), messages...)
		inline := "![image](data:image/png;base64," + madeBase64 + ")"
		equal(t, "content", first.content, inline+"\n\n"+inline)
		equal(t, "what was edited", w.uploads, []string{madePNG})
		if cost := first.usage.Get("cost").Float(); cost < 0.09 {
			t.Errorf("the cost of %v lacks the images", cost)
		}

		messages = append(messages, first.message(), first.result(0, "ordered"))
		w.ask(streamed, function("order"), messages...)
		w.ask(streamed, "", user("Draw."), answer{content: "Here: " + inline}.message(), user("Nice."))
		for _, sent := range w.Fake.Requests() {
			lacks(t, "a request", sent.Body, madeBase64)
		}
	})
}

func TestModelWithoutImageToolsIsNotSentAnInlineImageEither(t *testing.T) {
	w := newWorld(t, setup{model: harness.Models[fake.Chat]})
	w.Fake.Queue(says("Thanks."))
	w.ask(false, "", user("Draw."), answer{content: "![image](data:image/png;base64," + madeBase64 + ")"}.message(), user("Nice."))
	lacks(t, "the request", w.Fake.Last().Body, madeBase64)
}

func TestImagesAPIIsServedByTheBackend(t *testing.T) {
	w := newWorld(t, setup{})
	client := sdk(w.Gateway)
	made, err := client.Images.Generate(t.Context(), openai.ImageGenerateParams{Prompt: "a boat", N: openai.Int(2), Size: "512x512"})
	if err != nil || len(made.Data) != 2 || made.Data[1].B64JSON != madeBase64 || made.Created == 0 {
		t.Fatalf("got %+v, %v", made, err)
	}
	const original = "\x89PNG\r\n\x1a\noriginal"
	edited, err := client.Images.Edit(t.Context(), openai.ImageEditParams{
		Prompt: "at night", ResponseFormat: "url", Image: openai.ImageEditParamsImageUnion{OfFile: strings.NewReader(original)},
	})
	if err != nil || edited.Data[0].URL != "data:image/png;base64,"+madeBase64 {
		t.Fatalf("got %+v, %v", edited, err)
	}
	equal(t, "what was edited", w.uploads, []string{original})
	equal(t, "requests to the provider", len(w.Fake.Requests()), 0)
}

func TestImagesArePricedByTheModel(t *testing.T) {
	w := newWorld(t, setup{rest: "budgets: {all: {limit_usd: 0.15, period: total, strict: true}}"})
	generated := w.Post("/v1/images/generations", `{"model":"local/qwen3","prompt":"a boat","n":2,"quality":"hd"}`)
	equal(t, "receipt", w.trace(generated).Get("receipt.[cost,ceiling,tool_calls]").Raw, `[0.08,0.08,{"image_generation":2}]`)
	equal(t, "ignored", texts(generated.Get("warnings.0.keys")), []string{"quality"})
	equal(t, "the header", generated.Header.Get("X-Toolgate-Warnings"), "input_key_ignored")

	edited := upload(w.Gateway, "/v1/images/edits", []string{"model", "qwen3", "prompt", "night", "image[]", madePNG})
	equal(t, "an edit's cost", w.trace(edited).Get("receipt.cost").Raw, "0.05")
	refused(t, w.Post("/v1/images/generations", `{"model":"local/qwen3","prompt":"a boat"}`), 402, "budget_exceeded")
	refused(t, w.Post("/v1/images/generations", `{"model":"dall-e-3","prompt":"a boat"}`), 402, "call_without_ceiling")
}

func TestImageRequestsThatCannotBeHonouredAreRefused(t *testing.T) {
	w := newWorld(t, setup{})
	for _, keys := range []string{`"n":0`, `"n":11`, `"n":"two"`, `"size":"huge"`} {
		refused(t, w.Post("/v1/images/generations", `{"prompt":"a boat",`+keys+`}`), 400, "invalid_request")
	}
	refused(t, w.Post("/v1/images/generations", `{}`), 400, "invalid_request")
	refused(t, w.Post("/v1/images/generations", `{"prompt":"a boat","stream":true}`), 400, "not_supported_by_model")
	refused(t, w.Post("/v1/images/edits", `{"prompt":"a boat","image":"a.png"}`), 400, "invalid_request")
	refused(t, upload(w.Gateway, "/v1/images/edits", []string{"prompt", "night", "image", "not an image"}), 400, "invalid_request")
	refused(t, upload(w.Gateway, "/v1/images/edits", []string{"prompt", "night", "image", madePNG, "mask", madePNG}), 400, "not_supported_by_model")
	refused(t, upload(w.Gateway, "/v1/images/edits", []string{"prompt", "night", "image[]", madePNG, "image[]", madePNG}), 400, "not_supported_by_model")
	equal(t, "uploads", w.uploads, nil)

	w.handle("/prompt", func(out http.ResponseWriter, _ *http.Request) {
		http.Error(out, "broken", http.StatusInternalServerError)
	})
	failed := w.Post("/v1/images/generations", `{"model":"local/qwen3","prompt":"a boat"}`)
	refused(t, failed, 502, "image_backend_failed")
	lacks(t, "the error", failed.Body, "127.0.0.1")
	equal(t, "its cost", w.trace(failed).Get("receipt.cost").Raw, "0")
}
