package fake

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// mediaFields are the required fields of the endpoints that take JSON. The others take an upload.
var mediaFields = map[string]string{
	"embeddings":         "model input",
	"moderations":        "input",
	"audio/speech":       "model input voice",
	"images/generations": "prompt",
}

func (c *checker) media() {
	fields, takesJSON := mediaFields[c.endpoint]
	if !takesJSON {
		c.refuseIf(c.Header != nil && !strings.HasPrefix(c.Header.Get("Content-Type"), "multipart/form-data; boundary=") ||
			!bytes.Contains(c.Body, []byte("filename=")), "file", "Expected a multipart form with a file.")
		return
	}
	c.refuseIf(!gjson.ValidBytes(c.Body), "", "The request body is not valid JSON.")
	for field := range strings.FieldsSeq(fields) {
		c.refuseIf(!given(c.Get(field)) && (field != "model" || c.Model == ""), field, "Missing required parameter.")
	}
}

const onePixelPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

func (r *Request) answerMedia(reply *Reply) (contentType string, body raw) {
	var results []raw
	switch r.endpoint {
	case "embeddings":
		reply.Usage = cmp.Or(reply.Usage, &Usage{Input: inputTokens(r.Get("input"))})
		for i := range r.Get("input").Array() {
			results = append(results, jsonf(`{"object":"embedding","index":%s,"embedding":%s}`, i, embedding(r.Get("encoding_format").Str)))
		}
		return jsonType, jsonf(`{"object":"list","data":%s,"model":%s,"usage":{"prompt_tokens":%s,"total_tokens":%[3]s}}`, results, r.Model, reply.Usage.Input)
	case "moderations":
		for range r.Get("input").Array() {
			results = append(results, `{"flagged":false,"categories":{"violence":false},"category_scores":{"violence":0.001}}`)
		}
		return jsonType, jsonf(`{"id":%s,"model":%s,"results":%s}`, r.id("modr-", 0), cmp.Or(r.Model, "omni-moderation-latest"), results)
	case "audio/speech":
		return "audio/mpeg", "ID3\x04\x00\x00\x00\x00\x00\x00\xff\xfb\x90\x00"
	case "audio/transcriptions", "audio/translations":
		return jsonType, jsonf(`{"text":%s,"usage":{"type":"duration","seconds":1}}`, cmp.Or(reply.Text, "Hello."))
	}
	return jsonType, jsonf(`{"created":%s,"data":[{"b64_json":%s}]}`, created, onePixelPNG)
}

func embedding(encoding string) raw {
	vector := []float32{0.5, -0.5, 0.5, -0.5}
	if encoding != "base64" {
		return jsonf(`%s`, vector)
	}
	var packed []byte
	for _, x := range vector {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(x))
	}
	return jsonf(`%s`, base64.StdEncoding.EncodeToString(packed))
}
