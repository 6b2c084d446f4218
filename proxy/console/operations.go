package console

import (
	"slices"

	"toolgate/internal/app"
	"toolgate/translate"
)

type operationsPage struct {
	Path string
	// Implicit is set when the file has no operations.
	Implicit   bool
	Operations []operationCard
	// FileErrors keep the file, as it is now, from being loaded. Warnings are about no one operation.
	FileErrors, Warnings []app.Finding
}

type operationCard struct {
	*app.Summary
	Parameters []string
	Warnings   []app.Finding
}

func (v *visit) operations() view {
	page := operationsPage{
		Path: v.live.Path, Implicit: !v.live.HasOperations,
		FileErrors: v.app.CheckFile().Errors, Warnings: slices.Clone(v.live.Warnings),
	}
	for i := range v.live.Summaries {
		card := operationCard{Summary: &v.live.Summaries[i]}
		card.Parameters = append(parameterNames(card.Operation.Overrides.Params), card.Operation.Overrides.Extra...)
		page.Warnings = slices.DeleteFunc(page.Warnings, func(f app.Finding) bool {
			f, within := f.Within(card.Operation.Name)
			if within {
				card.Warnings = append(card.Warnings, f)
			}
			return within
		})
		page.Operations = append(page.Operations, card)
	}
	return view{"operations", "operations", "Operations", page}
}

func parameterNames(set translate.ParamSet) []string {
	if set == translate.AllParams {
		return []string{"any parameter"}
	}
	return slices.Collect(set.Names())
}
