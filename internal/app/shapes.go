package app

import "toolgate/translate"

type (
	callShape struct{}
	shapeLog  struct{}
)

func (l *Live) noteShape(*Call) {}

func (l *Live) keepShape(*Call, *translate.Error) {}
