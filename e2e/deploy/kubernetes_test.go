//go:build deploy

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// apiServer is etcd and kube-apiserver on loopback, with no node and no controller.
type apiServer struct {
	*testing.T
	dir   string
	flags []string
}

func startAPIServer(t *testing.T) apiServer {
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v; conda-forge has all three, as etcd, kubernetes-server and kubernetes-client", err)
		}
	}
	token, port, etcd, peers := rand.Text(), freePort(t), "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t)
	a := apiServer{t, t.TempDir(), []string{
		"--kubeconfig", os.DevNull, "--cache-dir", "cache", "--server", "https://127.0.0.1:" + port, "--certificate-authority", "apiserver.crt",
		"--token", token, "--namespace", "dragon-head", "--warnings-as-errors",
	}}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, "accounts.pem"), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(a.dir, "users.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600))
	a.start("etcd", "--data-dir", "etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	a.start("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--cert-dir", ".", "--token-auth-file", "users.csv", "--authorization-mode", "RBAC",
		"--service-cluster-ip-range", "10.96.0.0/24", "--service-account-issuer", "test",
		"--service-account-key-file", "accounts.pem", "--service-account-signing-key-file", "accounts.pem")
	testkit.Eventually(t, "the API server is ready", func() bool { return a.kubectl("get", "--raw", "/readyz").Run() == nil })
	return a
}

func (a apiServer) start(program string, args ...string) {
	var log strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = a.dir, &log
	testkit.Must(a, cmd.Start())
	a.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if text := log.String(); a.Failed() {
			a.Logf("%s ended with:\n%s", program, text[max(0, len(text)-1000):])
		}
	})
}

func (a apiServer) kubectl(args ...string) *exec.Cmd {
	cmd := exec.Command("kubectl", append(args, a.flags...)...)
	cmd.Dir = a.dir
	return cmd
}

// admit asks whether a pod would be let in.
func (a apiServer) admit(spec obj) *exec.Cmd {
	pod, err := json.Marshal(obj{"apiVersion": "v1", "kind": "Pod", "metadata": obj{"name": "trial"}, "spec": spec})
	testkit.Must(a, err)
	cmd := a.kubectl("create", "--dry-run=server", "--filename", "-")
	cmd.Stdin = strings.NewReader(string(pod))
	return cmd
}

func TestKubernetesAcceptsTheManifests(t *testing.T) {
	a := startAPIServer(t)
	manifests := filepath.Join(a.dir, "k8s")
	testkit.Must(t, os.CopyFS(manifests, os.DirFS("../../deploy/k8s")))
	testkit.Must(t, os.RemoveAll(filepath.Join(manifests, "keys"))) // the user's own
	output(t, exec.Command("go", "run", "../../cmd/dragon-head", "setup", "keys", filepath.Join(manifests, "keys")))
	t.Log(output(t, a.kubectl("apply", "--validate=strict", "--kustomize", manifests)))
	output(t, a.kubectl("create", "serviceaccount", "default")) // a controller's job

	var workloads struct {
		Items []struct {
			Metadata struct{ Name string }
			Spec     struct {
				Template             struct{ Spec obj }
				VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
			}
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(output(t, a.kubectl("get", "deployments,statefulsets,jobs", "--output", "json"))), &workloads))
	files := map[string]string{}
	for _, w := range workloads.Items {
		spec := w.Spec.Template.Spec
		volumes := spec["volumes"].([]any)
		files[w.Metadata.Name] = a.secretFiles(volumes)
		for _, claim := range w.Spec.VolumeClaimTemplates {
			spec["volumes"] = append(volumes, obj{"name": claim.Metadata.Name, "emptyDir": obj{}})
		}
		output(t, a.admit(spec))

		delete(spec, "securityContext")
		refusal, _ := a.admit(spec).CombinedOutput()
		contains(t, string(refusal), `violates PodSecurity "restricted`)
	}
	want := map[string]string{
		"mcp-edge": "agents.tokens mcp-edge.key public.json", "browser": "browser.key public.json vault.key", "policy": "policy.key public.json",
		"hitl": "hitl.key public.json reviewers.tokens", "audit": "audit.key public.json seal.key",
		"operator": "operator.key public.json seal.pub vault.key", "setup": "public.json setup.key", "nats": "",
	}
	if !maps.Equal(files, want) {
		t.Errorf("the pods mount %q, want %q", files, want)
	}
	a.checkSlacksPath()
}

// checkSlacksPath follows a press from the Service, through the network policy, to the address at which hitl listens.
func (a apiServer) checkSlacksPath() {
	get := func(object, path string) string {
		return output(a.T, a.kubectl("get", object, "--output", "jsonpath="+path))
	}
	const container = ".spec.template.spec.containers[0]"
	name := get("service/slack", "{.spec.ports[0].targetPort}")
	port := get("deployment/hitl", "{"+container+`.ports[?(@.name=="`+name+`")].containerPort}`)
	address := get("deployment/hitl", "{"+container+`.env[?(@.name=="HITL_BRIDGE_BIND_ADDR")].value}`)
	if app := get("service/slack", "{.spec.selector.app}"); app != "hitl" || port == "" || address != ":"+port {
		a.Errorf("the Service leads to port %q of %s, and hitl listens at %q", port, app, address)
	}
	contains(a.T, get("networkpolicy/from-clients", "{.spec.ingress[0].ports[*].port}"), name)
}

// secretFiles lists what a pod gets from Secrets, and checks that the ConfigMaps that it names exist.
func (a apiServer) secretFiles(volumes []any) string {
	var files []string
	for _, volume := range volumes {
		if secret, ok := volume.(obj)["secret"].(obj); ok {
			names := a.kubectl("get", "secret", secret["secretName"].(string), "--output", "go-template={{range $name, $_ := .data}}{{$name}} {{end}}")
			files = append(files, strings.Fields(output(a.T, names))...)
		}
		if configMap, ok := volume.(obj)["configMap"].(obj); ok {
			output(a.T, a.kubectl("get", "configmap", configMap["name"].(string)))
		}
	}
	return strings.Join(files, " ")
}
