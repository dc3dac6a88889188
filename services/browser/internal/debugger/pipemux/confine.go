package pipemux

import (
	"encoding/json"
	"strings"
)

// refused are the commands and domains with which Chromium would connect past the proxy, or take commands that are not seen here.
var refused = map[string]string{
	"Target.sendMessageToTarget":    "attach with flatten: true, and name the sessionId in each command",
	"Target.exposeDevToolsProtocol": "it would let a page send commands of its own",
	"Target.setRemoteLocations":     "it would connect past the egress proxy",
	"Tethering":                     "it would open a port",
	"Extensions":                    "an extension could replace the egress proxy",
	"Cast":                          "it would connect past the egress proxy",
}

// confine refuses a command, or changes it so that the browser stays behind the proxy.
func confine(c *command, proxy string) *Refusal {
	domain, _, _ := strings.Cut(c.method, ".")
	for _, name := range []string{c.method, domain} {
		if why, ok := refused[name]; ok {
			return &Refusal{CodeServer, "Dragon Head does not pass on " + name + ": " + why}
		}
	}
	if c.method != "Target.createBrowserContext" {
		return nil
	}
	params := map[string]any{}
	if c.params != nil && json.Unmarshal(c.params, &params) != nil {
		return &Refusal{CodeInvalidParams, "Invalid parameters"}
	}
	if own := params["proxyServer"]; own != nil && own != "" {
		return &Refusal{CodeServer, "Dragon Head keeps every context behind its egress proxy: leave the proxy out, and set navigation.upstream_proxy if you need one"}
	}
	params["proxyServer"], params["proxyBypassList"] = "http://"+proxy, "<-loopback>"
	c.params, _ = json.Marshal(params) // it was JSON
	return nil
}
