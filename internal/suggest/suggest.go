package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"toolgate/catalog"
	"toolgate/policy"
	"toolgate/translate"
	"toolgate/translate/span"
)

// Current is the configuration in force. Calls are grouped by where it would send them now.
type Current struct {
	Catalog    *catalog.Catalog
	Operations []*policy.Operation
	// ProxyRuns reports whether the proxy is able to run a built-in tool.
	ProxyRuns func(translate.ToolKind) bool
	// Implicit is set if the file has no operations, so that their names mean nothing to anyone.
	Implicit bool
}

// A Suggestion is the narrowest operations that admit some traffic.
type Suggestion struct {
	// Operations are in order of name.
	Operations []*Operation
	// Notes say what the operations leave out.
	Notes []string
}

// An Operation is a suggested one.
type Operation struct {
	policy.Operation
	// Notes say what could not be narrowed. They quote no caller.
	Notes []string
}

// A group is the calls that reach one model through one operation of today.
type group struct {
	origin string
	model  *catalog.Model
	shapes []*shape
	// named is set if some caller names the operation, which must then keep its name.
	named bool
	// outputLimit is that of an open operation, which no call got past, or 0.
	outputLimit int
}

// From returns the suggestion for shapes in their stored form.
func From(stored []string, current Current) Suggestion {
	s := sorter{
		Current: current, routes: policy.NewRoutes(current.Operations),
		groups: map[[2]string]*group{}, aliases: map[string]*group{}, notes: map[string]bool{}, numbered: map[string]int{},
	}
	for _, text := range stored {
		if call := new(shape); span.Raw(text).Decode(call) != nil || call.Version != version {
			s.notes["Calls that another version of toolgate recorded are left out."] = true
		} else {
			s.add(call)
		}
	}
	operations := s.operations()
	slices.SortFunc(operations, func(a, b *Operation) int { return cmp.Compare(a.Name, b.Name) })
	return Suggestion{Operations: operations, Notes: slices.Sorted(maps.Keys(s.notes))}
}

// A sorter sorts shapes into groups, and names them.
type sorter struct {
	Current
	// routes are those of today, and kept those of the operations that the suggestion leaves as they are.
	routes, kept *policy.Routes
	// groups are keyed by origin and model, and aliases say where each value of model goes.
	groups  map[[2]string]*group
	aliases map[string]*group
	notes   map[string]bool
	// numbered counts the numbers that were tried after each name.
	numbered map[string]int
}

func (s *sorter) add(call *shape) {
	origin, model := s.destination(call)
	switch {
	case !writable(call.Alias) || model != nil && !writable(model.ID):
		s.notes["Calls that name their model with *, a comma, a variable or an invisible character are left out."] = true
		return
	case model == nil || model.Embedding:
		s.notes["Calls to providers that are not in this configuration, or to models that hold no conversation, are left out."] = true
		return
	}
	key := [2]string{origin, model.ID}
	g := cmp.Or(s.aliases[call.Alias], s.groups[key])
	if g == nil {
		g = &group{origin: origin, model: model}
		if op := s.routes.Named(origin); op != nil && op.Mode == policy.Open {
			g.outputLimit = op.Params.Int(translate.MaxTokens)
		}
		s.groups[key] = g
	}
	if g.shapes = append(g.shapes, call); call.Alias == "" {
		g.named = true
	} else {
		s.aliases[call.Alias] = g
	}
}

// destination returns the operation that would take the call now, or else the one that did, and its model.
func (s *sorter) destination(call *shape) (origin string, _ *catalog.Model) {
	op := s.routes.Named(call.Operation)
	if call.Alias != "" {
		op = s.routes.ForModel(call.Alias)
	}
	if origin = call.Operation; op != nil {
		if origin = op.Name; op.Targets[0].Model != nil {
			return origin, op.Targets[0].Model
		}
	}
	provider, name, _ := strings.Cut(call.Model, "/")
	model := s.Catalog.Model(provider, name)
	// The call may date from when the alias stood for another model.
	if now, ok := s.Catalog.Resolve(call.Alias); ok && op != nil && model != nil {
		model = now
	}
	return origin, model
}

// writable reports whether a caller's name for a model means only itself in a configuration.
func writable(name string) bool {
	return !strings.ContainsAny(name, "*,") && !strings.Contains(name, "${") && strings.TrimSpace(name) == name &&
		!strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) })
}

func (s *sorter) operations() (operations []*Operation) {
	byOrigin := map[string][]*group{}
	for _, key := range slices.SortedFunc(maps.Keys(s.groups), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		byOrigin[key[0]] = append(byOrigin[key[0]], s.groups[key])
	}
	taken := map[string]bool{}
	for origin := range byOrigin {
		taken[origin] = true
	}
	var kept []*policy.Operation
	for _, op := range s.Operations {
		if taken[op.Name] = true; byOrigin[op.Name] == nil && !s.Implicit {
			kept = append(kept, op)
			s.notes[fmt.Sprintf("The operation %s is not here, since none of its calls were recorded. Keep it as it is.", op.Name)] = true
		}
	}
	s.kept = policy.NewRoutes(kept)
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		groups := byOrigin[origin]
		named := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return !g.named })
		if len(named) > 1 {
			operations = append(operations, stayOpen(origin))
		}
		if len(groups) > 1 && !s.Implicit {
			s.notes[fmt.Sprintf("The operation %s is split by model. Name its parts in any key or budget that lists it.", origin)] = true
		}
		for _, g := range groups {
			name := origin
			exists := s.routes.Named(origin) != nil
			whole := len(groups) == 1 && !s.Implicit && (exists || s.kept.ForModel(origin) == nil && !s.namesOther(origin, g))
			if keepsName := whole || g.named && len(named) == 1; !keepsName {
				name = s.freeName(g, taken)
			}
			operations = append(operations, narrowest(name, g, s.ProxyRuns))
		}
	}
	return operations
}

func stayOpen(name string) *Operation {
	return &Operation{
		Operation: policy.Operation{Name: name, Mode: policy.Open, Targets: make([]policy.Target, 1)},
		Notes: []string{"Callers name this operation and choose among several models, which only an open one allows. " +
			"Have them name the operations for those models, then remove it."},
	}
}

var notInName = regexp.MustCompile(`^\.|[^\w.-]+`)

// namesOther reports whether callers use name for a group other than g.
func (s *sorter) namesOther(name string, g *group) bool { return cmp.Or(s.aliases[name], g) != g }

// freeName takes a name after g's model. A name outranks a match, so it is none
// that callers use for another group, or may use for an operation that is kept.
func (s *sorter) freeName(g *group, taken map[string]bool) string {
	const longest = 56 // leaves room for a number
	base := notInName.ReplaceAllString(strings.TrimPrefix(g.model.ID, g.model.Provider+"/"), "-")
	if s.kept.ForModel(base) != nil {
		base = "for-" + base // a number at the end would still match gpt-4*
	}
	base = base[:min(len(base), longest)]
	name := base
	for taken[name] || s.namesOther(name, g) {
		s.numbered[base]++
		name = fmt.Sprintf("%s-%d", base, 1+s.numbered[base])
	}
	taken[name] = true
	return name
}
