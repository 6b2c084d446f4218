package anthropic

import "toolgate/translate"

// A replay says which blocks of server tools go back to Anthropic. A use and its
// result go together or not at all, and only while the call has their tool.
// Leaving them out is accepted; half a pair, or a use of a missing tool, is not.
type replay struct {
	dropped map[*translate.Item]bool
	// citable is set if citations still have the results that they point into.
	citable bool
}

// A pendingUse is a server_tool_use that waits for its result.
type pendingUse struct {
	item     *translate.Item
	deadline int // the last step at which its result may come
}

func planReplay(call *translate.Call) replay {
	var (
		plan    replay
		pending map[string]pendingUse
		// step grows by one with each answer, which may open with the results of
		// the one before, and by two where a person speaks, which ends that chance.
		step int
	)
	for i := range call.Messages {
		m := &call.Messages[i]
		if m.Role == translate.Assistant {
			step++
		} else if m.Role != translate.Tool {
			step += 2
		}
		for j := range m.Items {
			item := &m.Items[j]
			if item.Kind != translate.Opaque {
				continue
			}
			if pending == nil {
				pending, plan.dropped = make(map[string]pendingUse), make(map[*translate.Item]bool)
			}
			switch b, ok := opaqueBlock(item); {
			case !ok:
				plan.dropped[item] = true
			case b.Type == serverToolUse:
				plan.dropped[item] = true // until its result is found
				if call.Builtin(toolKind(b.Name)) != nil {
					pending[b.ID] = pendingUse{item: item, deadline: step + 1}
				}
			case b.ToolUseID != "":
				if use, ok := pending[b.ToolUseID]; ok && step <= use.deadline {
					delete(plan.dropped, use.item)
					delete(pending, b.ToolUseID)
					plan.citable = true
				} else {
					plan.dropped[item] = true
				}
			}
		}
	}
	for _, use := range pending {
		if step < use.deadline { // paused or deferred: the coming answer runs it
			delete(plan.dropped, use.item)
		}
	}
	plan.citable = plan.citable && len(plan.dropped) == 0
	return plan
}

// keeps reports whether an Opaque item is sent.
func (r *replay) keeps(item *translate.Item) bool { return !r.dropped[item] }

func opaqueBlock(item *translate.Item) (b block, ok bool) {
	ok = item.State != nil && b.read(item.State.Native)
	return b, ok
}
