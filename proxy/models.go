package proxy

import (
	"net/http"

	"toolgate/internal/app"
	"toolgate/translate"
)

// A model is an entry of OpenAI's list of models, with what toolgate knows of it.
type model struct {
	app.ModelInfo
	Object  string `json:"object"`
	Created int    `json:"created"` // unknown, but clients insist on it
	OwnedBy string `json:"owned_by"`
}

func newModel(info app.ModelInfo) model {
	return model{ModelInfo: info, Object: "model", OwnedBy: info.Provider}
}

func (x *exchange) models() {
	list := struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}{"list", []model{}}
	for _, info := range x.live.Offers(x.caller, x.operation) {
		list.Data = append(list.Data, newModel(info))
	}
	x.reply(list)
}

func (x *exchange) model() {
	if info, ok := x.live.Offer(x.caller, x.id); ok {
		x.reply(newModel(info))
		return
	}
	x.fail(translate.Errorf(http.StatusNotFound, translate.CodeModelNotFound, "This caller has no model %.100q.", x.id))
}
