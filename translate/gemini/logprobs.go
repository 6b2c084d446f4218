package gemini

import "toolgate/translate/span"

type logprobsResult struct {
	Chosen []tokenLogprob `json:"chosenCandidates"`
	Top    []struct {
		Candidates []tokenLogprob `json:"candidates"`
	} `json:"topCandidates"`
}

type tokenLogprob struct {
	Token   string  `json:"token"`
	Logprob float64 `json:"logProbability"`
}

// list returns r in OpenAI's shape, or nothing if r has no tokens.
func (r *logprobsResult) list() span.Raw {
	if r == nil || len(r.Chosen) == 0 {
		return ""
	}
	w := new(span.Writer).List("")
	for i, chosen := range r.Chosen {
		chosen.writeFields(w.Object("")).List("top_logprobs")
		if i < len(r.Top) {
			for _, other := range r.Top[i].Candidates {
				other.writeFields(w.Object("")).End()
			}
		}
		w.End().End()
	}
	return w.End().Value()
}

func (t tokenLogprob) writeFields(w *span.Writer) *span.Writer {
	w.String("token", t.Token).Raw("logprob", span.Float(t.Logprob)).List("bytes")
	for _, b := range []byte(t.Token) {
		w.Int("", int(b))
	}
	return w.End()
}
