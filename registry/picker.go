package registry

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// ErrNoInstance means that a service has no usable instance.
var ErrNoInstance = errors.New("no usable instance")

// Picker spreads calls over a service's instances. It is safe for concurrent use.
type Picker struct {
	service *Service
	weigh   func(Instance) int64
	turn    atomic.Uint64
	wheel   atomic.Pointer[wheel]
}

// RoundRobin returns a picker that takes the instances in turn.
func (s *Service) RoundRobin() *Picker { return s.picker(func(Instance) int64 { return 1 }) }

// Weighted returns a picker that takes each instance in proportion to the whole
// number under "weight" in its Metadata, as Spring Cloud does. An instance
// without one weighs 1, and one that weighs 0 is not picked.
func (s *Service) Weighted() *Picker { return s.picker(s.weight) }

func (s *Service) picker(weigh func(Instance) int64) *Picker {
	p := &Picker{service: s, weigh: weigh}
	p.turn.Store(uint64(rand.Uint32())) // so that processes that start together do not march in step
	return p
}

func (s *Service) weight(in Instance) int64 {
	text, given := in.Metadata["weight"]
	weight, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err == nil {
		return int64(weight)
	}
	if given {
		s.registry.client.WarnOnce("zookit: an instance's weight is no whole number from 0 to 65535; using 1", s.path+"/"+in.ID)
	}
	return 1
}

// Pick returns the next instance, or [ErrNoInstance], without asking a server.
func (p *Picker) Pick() (Instance, error) {
	instances, w := p.service.Instances(), p.wheel.Load()
	if w == nil || len(w.instances) != len(instances) || (len(instances) > 0 && &w.instances[0] != &instances[0]) {
		w = newWheel(instances, p.weigh)
		p.wheel.Store(w)
	}
	if w.slots == 0 {
		return Instance{}, fmt.Errorf("zookit: registry.Pick %q: %w", p.service.path, ErrNoInstance)
	}
	return w.at(p.turn.Add(1)), nil
}

// Transport returns an HTTP transport that sends each request to a picked
// instance, whatever host its URL names; https goes to the instance's SSLPort if
// it has one. A nil base means [http.DefaultTransport]. Use it for this service only.
func (p *Picker) Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return transport{p, base}
}

type transport struct {
	picker *Picker
	base   http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	in, err := t.picker.Pick()
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // a RoundTripper must
		}
		return nil, err
	}
	if request.URL.Scheme == "https" && in.SSLPort != 0 {
		in.Port = in.SSLPort
	}
	request = request.Clone(request.Context())
	request.URL.Host = in.HostPort()
	return t.base.RoundTrip(request)
}

// wheel gives each instance as many slots as it weighs. A stride that shares no
// factor with their number visits each once a round, and one near the golden
// section keeps the visits to a heavy instance apart.
type wheel struct {
	instances     []Instance
	ends          []int64 // of each instance's slots
	slots, stride int64
}

func newWheel(instances []Instance, weigh func(Instance) int64) *wheel {
	w, flat := &wheel{instances: instances, stride: 1}, true
	for _, in := range instances {
		weight := weigh(in)
		w.slots, flat = w.slots+weight, flat && weight <= 1
		w.ends = append(w.ends, w.slots)
	}
	if !flat {
		for w.stride = int64(float64(w.slots) / math.Phi); gcd(w.stride, w.slots) != 1; {
			w.stride++
		}
	}
	return w
}

func (w *wheel) at(turn uint64) Instance {
	slot := int64(turn % uint64(w.slots) * uint64(w.stride) % uint64(w.slots))
	i, _ := slices.BinarySearch(w.ends, slot+1)
	return w.instances[i]
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
