package e2e

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAHeldAndApprovedActionIsOneTraceThatContinuesTheClients(t *testing.T) {
	t.Parallel()
	const traceID, clientSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	accept := func(http.ResponseWriter, *http.Request) {}
	receiver := rig.NewSite(t, rig.Routes{"/v1/traces": accept, "/v1/metrics": accept})
	v := visitFrom(rig.NewHome(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL), markupPage)
	v.OK(v.On("type", "Note", "typed-by-the-agent"))
	_, err := v.Session.CallTool(t.Context(), &mcp.CallToolParams{
		Meta: mcp.Meta{"traceparent": "00-" + traceID + "-" + clientSpan + "-01"},
		Name: "act", Arguments: obj{"action": "click", "target": obj{"name": "Confirm expense"}},
	})
	testkit.Must(t, err)
	v.Run("approvals", "approve", v.Held(v.submit()))
	v.Ask()
	v.arrived(expense, 1)
	testkit.Must(t, v.Session.Close())

	parents, names := map[string]string{}, []string{}
	for _, body := range receiver.Bodies("POST /v1/traces") {
		var data tracepb.TracesData // on the wire, an export request is this
		testkit.Must(t, proto.Unmarshal([]byte(body), &data))
		for _, resource := range data.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					if hex.EncodeToString(span.GetTraceId()) == traceID {
						parents[hex.EncodeToString(span.GetSpanId())] = hex.EncodeToString(span.GetParentSpanId())
						names = append(names, span.GetName())
					}
				}
			}
		}
		for _, private := range []string{"typed-by-the-agent", "Confirm expense", "900.00"} {
			if strings.Contains(body, private) {
				t.Errorf("a span holds %q", private)
			}
		}
	}
	for span, parent := range parents {
		if parents[parent] == "" && parent != clientSpan {
			t.Errorf("span %s hangs from %s, which never came", span, parent)
		}
	}
	for _, want := range []string{"tools/call act", "policy.decided", "approval.resolved", "wait for a person", "effect.started"} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, want) }) {
			t.Errorf("no span for %q among %q", want, names)
		}
	}
	metrics := strings.Join(receiver.Bodies("POST /v1/metrics"), "")
	for _, want := range []string{"calls", "decisions", "holds", "sessions", "consumer.lag", "sealing.lag"} {
		if !strings.Contains(metrics, "dragonhead."+want) {
			t.Errorf("no metric %s", want)
		}
	}
}

func TestTelemetryThatIsNotOfferedWarnsAndStopsNothing(t *testing.T) {
	t.Parallel()
	receiver := rig.NewSite(t, nil)
	home := rig.NewHome(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_TRACES_EXPORTER=console")
	v := visitFrom(home, "<h1>Still here</h1>")
	v.Expect(v.opened, "page", "Still here")
	testkit.Must(t, v.Session.Close())
	hasAll(t, home.Log(), "OTEL_TRACES_EXPORTER", "metrics are not sent")
	if n := receiver.Total(); n != 0 {
		t.Errorf("a gRPC endpoint was sent %d requests over HTTP", n)
	}
}
