package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/plainjson"
	"github.com/zookit/zookit/internal/zpath"
)

// ErrInvalid means that an instance is not fit to register, or that a node does not hold one.
var ErrInvalid = errors.New("invalid instance")

// Instance is one provider of a service.
type Instance struct {
	Service string
	ID      string // unique within the service; Register makes an empty one a UUID
	Address string // a host name or IP address
	Port    int    // zero for none
	SSLPort int    // zero for none
	// Metadata is stored where Spring Cloud keeps it. The key "instance_status",
	// with a value other than "UP", takes the instance out of service.
	Metadata map[string]string
	// Payload is Curator's payload, as JSON, if it is not Spring Cloud's. An
	// instance cannot have both this and Metadata.
	Payload      json.RawMessage
	Disabled     bool      // registered, but not to be used
	RegisteredAt time.Time // Register fills in a zero time
}

// HostPort is the address to dial: with Port, or with SSLPort if there is only that.
func (in Instance) HostPort() string {
	return net.JoinHostPort(strings.Trim(in.Address, "[]"), strconv.Itoa(cmp.Or(in.Port, in.SSLPort)))
}

func (in Instance) inService() bool {
	status := strings.TrimSpace(in.Metadata["instance_status"])
	return !in.Disabled && (status == "" || strings.EqualFold(status, "UP"))
}

// record is Curator's ServiceInstance. Ports are null when absent, because
// Spring takes even an sslPort of 0 as real; enabled is left out when true,
// because old Curator releases refuse the field.
type record struct {
	Name         string          `json:"name"`
	ID           string          `json:"id"`
	Address      string          `json:"address"`
	Port         *int            `json:"port"`
	SSLPort      *int            `json:"sslPort"`
	Payload      json.RawMessage `json:"payload"`
	RegisteredAt int64           `json:"registrationTimeUTC"`
	ServiceType  string          `json:"serviceType"`
	URISpec      json.RawMessage `json:"uriSpec"`
	Enabled      *bool           `json:"enabled,omitempty"`
}

type springPayload struct {
	Class    string            `json:"@class"`
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata"`
}

const (
	springClass = "org.springframework.cloud.zookeeper.discovery.ZookeeperInstance"
	uriSpec     = `{"parts":[{"value":"scheme","variable":true},{"value":"://","variable":false},` +
		`{"value":"address","variable":true},{"value":":","variable":false},{"value":"port","variable":true}]}`
)

func (in Instance) validate() error {
	if err := zpath.ValidateName(in.Service); err != nil {
		return fmt.Errorf("its service: %w", err)
	}
	if err := zpath.ValidateName(in.ID); err != nil {
		return fmt.Errorf("its ID: %w", err)
	}
	if core.Housekeeping(in.ID) {
		return fmt.Errorf("IDs that start like %q are zookit's own", in.ID)
	}
	if len(in.Metadata) > 0 && len(in.Payload) > 0 {
		return errors.New("it has both Metadata and a Payload")
	}
	return in.validateAddress()
}

func (in Instance) validateAddress() error {
	if in.Address == "" {
		return errors.New("it has no address")
	}
	if _, _, err := net.SplitHostPort(in.Address); err == nil {
		return fmt.Errorf("the address %q includes a port, which has a field of its own", in.Address)
	}
	if min(in.Port, in.SSLPort) < 0 || max(in.Port, in.SSLPort) > 65535 {
		return errors.New("a port is outside 0 to 65535")
	}
	return nil
}

func encode(in Instance) (data []byte, err error) {
	r := record{
		Name: in.Service, ID: in.ID, Address: in.Address,
		RegisteredAt: in.RegisteredAt.UnixMilli(), ServiceType: "DYNAMIC", URISpec: json.RawMessage(uriSpec),
	}
	if in.Port != 0 {
		r.Port = &in.Port
	}
	if in.SSLPort != 0 {
		r.SSLPort = &in.SSLPort
	}
	if in.Disabled {
		r.Enabled = new(false)
	}
	if len(in.Payload) > 0 {
		r.Payload = in.Payload
	}
	if err = in.validate(); err == nil && len(in.Metadata) > 0 {
		r.Payload, err = plainjson.Marshal(springPayload{springClass, in.ID, in.Service, in.Metadata})
	}
	if err == nil {
		data, err = plainjson.Marshal(r)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return data, nil
}

// decode takes the service and ID from the node's path, which is what makes them unique.
func decode(service, id string, data []byte) (Instance, error) {
	var r record
	if err := json.Unmarshal(plainjson.Trim(data), &r); err != nil {
		return Instance{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	in := Instance{Service: service, ID: id, Address: r.Address, Disabled: r.Enabled != nil && !*r.Enabled}
	if r.Port != nil {
		in.Port = *r.Port
	}
	if r.SSLPort != nil {
		in.SSLPort = *r.SSLPort
	}
	if r.RegisteredAt != 0 {
		in.RegisteredAt = time.UnixMilli(r.RegisteredAt)
	}
	var spring springPayload
	if json.Unmarshal(r.Payload, &spring) == nil && spring.Class == springClass {
		in.Metadata = spring.Metadata
	} else if !bytes.Equal(r.Payload, []byte("null")) {
		in.Payload = r.Payload
	}
	if err := in.validateAddress(); err != nil {
		return Instance{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return in, nil
}
