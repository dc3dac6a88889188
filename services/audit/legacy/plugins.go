package legacy

import "github.com/dragonhead/dragon-head/pkg/events"

func verdicts(p events.PolicyDecided) (records []object) {
	for _, v := range p.Plugins {
		o := object{"type": "PLUGIN_POLICY_DECISION", "plugin_id": v.Plugin, "allowed": v.Action == events.Allow, "reason": nil}
		if v.Reason != "" && !p.Effect.Is(events.EffectNavigation) { // it could repeat the URL, which these files leave out
			o["reason"] = v.Reason
		}
		records = append(records, o)
	}
	return records
}

func transforms(runs []events.PluginRun) (records []object) {
	for _, run := range runs {
		o := object{"type": "PLUGIN_STATE_TRANSFORM", "plugin_id": run.Plugin, "success": run.Error == "", "error_message": nil}
		if run.Error != "" {
			o["error_message"] = run.Error
		}
		records = append(records, o)
	}
	return records
}
