package registry_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/registry"
)

func TestHTTPCallsFollowServersThatComeAndGo(t *testing.T) {
	Run(t, func(e *Env) {
		services := registry.New(e.Admin, "/services")
		web, err := services.Watch(e.Ctx, "web")
		Must(e, err)
		listed := func(n int) { e.Eventually("the list is current", func() bool { return len(web.Instances()) == n }) }
		serve := func(name, weight string) (stop func()) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }))
			e.Cleanup(server.Close)
			registration, err := services.Register(e.Ctx, registry.Instance{
				Service: "web", Address: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port,
				Metadata: map[string]string{"weight": weight},
			})
			Must(e, err)
			return func() {
				Must(e, registration.Deregister(e.Ctx))
				server.Close()
			}
		}
		tally := func(p *registry.Picker, calls int) map[string]int {
			client, answers := &http.Client{Transport: p.Transport(&http.Transport{})}, map[string]int{}
			for range calls {
				response, err := client.Get("http://web/")
				Must(e, err)
				name, err := io.ReadAll(response.Body)
				Must(e, err)
				Must(e, response.Body.Close())
				answers[string(name)]++
			}
			return answers
		}

		inTurn, weighted := web.RoundRobin(), web.Weighted()
		_, err = (&http.Client{Transport: inTurn.Transport(nil)}).Get("http://web/")
		Is(e, err, registry.ErrNoInstance)

		stopHeavy := serve("heavy", " 4 ")
		serve("mistyped", "lots")
		serve("drained", "0")
		listed(3)
		Equal(e, tally(inTurn, 6), map[string]int{"heavy": 2, "mistyped": 2, "drained": 2})
		Equal(e, tally(weighted, 10), map[string]int{"heavy": 8, "mistyped": 2})
		e.AwaitLog("weight is no whole number")

		stopHeavy()
		listed(2)
		Equal(e, tally(inTurn, 4), map[string]int{"mistyped": 2, "drained": 2})
		Equal(e, tally(weighted, 4), map[string]int{"mistyped": 4})
	})
}
