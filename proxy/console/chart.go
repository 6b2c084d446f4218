package console

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"toolgate/internal/app"
	"toolgate/translate"
)

// colours is how many the style sheet has for series. Further operations share the last.
const colours = 6

// A chart has a stacked bar for each UTC day. Its lengths are percentages of the plot.
type chart struct {
	Total  translate.USD
	Calls  int
	Series []series
	Ticks  []label
	Dates  []label
	Bars   []bar
}

type series struct {
	Name   string
	Colour int
	Cost   translate.USD
}

type label struct{ At, Text string }

type bar struct {
	series
	Day                 string
	X, Y, Width, Height string
}

// newChart returns nil if nothing was spent.
func newChart(usage *app.Usage, days int, now time.Time) *chart {
	c := new(chart)
	byOperation, byDay := map[string]translate.USD{}, map[string]translate.USD{}
	for _, s := range usage.Spend {
		byOperation[s.Operation] += s.Cost
		byDay[s.Day] += s.Cost
		c.Total, c.Calls = c.Total+s.Cost, c.Calls+int(s.Calls)
	}
	if c.Total == 0 {
		return nil
	}
	colourOf := c.rank(byOperation)
	stacks := map[string][colours]translate.USD{}
	for _, s := range usage.Spend {
		stack := stacks[s.Day]
		stack[colourOf[s.Operation]] += s.Cost
		stacks[s.Day] = stack
	}

	most := slices.Max(slices.Collect(maps.Values(byDay)))
	step := roundStep(most)
	top := (most + step - 1) / step * step
	for cost := translate.USD(0); cost <= top; cost += step {
		c.Ticks = append(c.Ticks, label{percent(top-cost, top), cost.String()})
	}
	const slot, gap, mostDates = 10, 2, 8 // a day's room, and that on each side of its bar
	for i := range days {
		ago := days - 1 - i
		day := now.UTC().AddDate(0, 0, -ago)
		if ago%(1+(days-1)/mostDates) == 0 {
			c.Dates = append(c.Dates, label{percent(i*slot+slot/2, days*slot), day.Format("Jan 2")})
		}
		var height translate.USD
		for colour, cost := range stacks[day.Format(time.DateOnly)] {
			if height += cost; cost > 0 {
				c.Bars = append(c.Bars, bar{
					series: series{c.Series[colour].Name, colour, cost}, Day: day.Format("Jan 2"),
					X: percent(i*slot+gap, days*slot), Width: percent(slot-2*gap, days*slot), Y: percent(top-height, top), Height: percent(cost, top),
				})
			}
		}
	}
	return c
}

// rank gives c its series, the dearest first, and returns the colour of each operation.
func (c *chart) rank(costs map[string]translate.USD) map[string]int {
	names := slices.SortedFunc(maps.Keys(costs), func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(a, b)) })
	colourOf := map[string]int{}
	for i, name := range names {
		if colourOf[name] = min(i, colours-1); i < colours {
			c.Series = append(c.Series, series{cmp.Or(name, "forwarded"), i, costs[name]})
		} else {
			c.Series[colours-1].Name = "others"
			c.Series[colours-1].Cost += costs[name]
		}
	}
	return colourOf
}

// roundStep returns the least of 1, 2, 5, 10 and so on that reaches most in a few ticks.
func roundStep(most translate.USD) translate.USD {
	const ticks = 5
	for power := translate.USD(1); ; power *= 10 {
		for _, step := range []translate.USD{power, 2 * power, 5 * power} {
			if ticks*step >= most {
				return step
			}
		}
	}
}
