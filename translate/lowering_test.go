package translate_test

import (
	"strings"
	"testing"

	"toolgate/translate"
	"toolgate/translate/span"
)

func TestLoweringIsUndone(t *testing.T) {
	long := &translate.Namespace{Name: strings.Repeat("n", 64)}
	functions := []*translate.Function{
		{Name: "run", Custom: true},
		{Name: "run", Custom: true, Namespace: &translate.Namespace{Name: "a"}},
		{Name: "b__c", Namespace: &translate.Namespace{Name: "a"}},
		{Name: "c", Namespace: &translate.Namespace{Name: "a__b"}},
		{Name: "x", Namespace: long}, {Name: "y", Namespace: long},
		{Name: "taken"},
	}
	for _, l := range []translate.Lowering{{}, {KeepCustom: true}, {KeepNamespaces: true}} {
		var wire []*translate.Function
		for _, f := range functions {
			wire = append(wire, l.Add(f, func(name string) bool { return name != "taken" }))
		}
		for i, f := range functions {
			call := translate.Item{Name: f.Name, Namespace: f.Ref().Namespace, Custom: f.Custom, Text: `say \"hi\"\n`}
			got, _ := l.Lower(call)
			if ref := (translate.ToolRef{Name: got.Name, Namespace: got.Namespace, Custom: got.Custom}); ref != wire[i].Ref() ||
				!translate.ValidName(got.Name) || got.Name == "taken" || l.Changes(wire[i]) {
				t.Errorf("%+v is declared as %+v and called as %+v", f, wire[i], got)
			}
			if l.Raise(&got) {
				got.Text = translate.UnwrapInput(got.Text)
			}
			if got != call {
				t.Errorf("%+v came back as %+v", call, got)
			}
		}
	}
}

func TestLoweringKeepsWhatTheModelMustKnow(t *testing.T) {
	var l translate.Lowering
	db, free := &translate.Namespace{Name: "db", Description: "Orders"}, func(string) bool { return true }
	f := l.Add(&translate.Function{Name: "sql", Namespace: db, Custom: true, Grammar: &translate.Grammar{Syntax: "regex", Definition: "S.*"}}, free)
	if want := span.Text(`Orders\n\nThe input must match this regex grammar:\nS.*`); f.Description != want || f.Parameters == nil {
		t.Errorf("got %+v", f)
	}
	if next := l.Add(&translate.Function{Name: "count", Namespace: db, Description: "Counts"}, free); next.Description != "Counts" {
		t.Errorf("the namespace is described again: %s", next.Description)
	}
}

func TestLoweringCallsOfToolsThatAreGone(t *testing.T) {
	var l translate.Lowering
	if got, changed := l.Lower(translate.Item{Name: "f", Namespace: "a"}); !changed || got != (translate.Item{Name: "a__f"}) {
		t.Errorf("got %+v", got)
	}
	if _, changed := l.Lower(translate.Item{Name: "f"}); changed {
		t.Error("a plain call changed")
	}
}

func TestUnwrapInputPassesOtherArguments(t *testing.T) {
	for _, arguments := range []span.Text{``, `{\"input\":\"cut`, `{\"input\":1}`, `{}`} {
		if got := translate.UnwrapInput(arguments); got != arguments {
			t.Errorf("%s became %s", arguments, got)
		}
	}
}
