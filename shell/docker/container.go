package docker

import "gateway/shell/box"

const maxProcesses = 512

// container is the body of a request to create one.
type container struct {
	Image       string
	Entrypoint  []string
	Cmd         []string
	User        string
	WorkingDir  string
	Labels      map[string]string
	Healthcheck struct{ Test []string }
	OpenStdin   bool
	StdinOnce   bool
	HostConfig  hostConfig
}

type hostConfig struct {
	AutoRemove     bool
	Init           bool
	NetworkMode    string
	DNS            []string `json:"Dns,omitempty"`
	Mounts         []mount  `json:",omitempty"`
	CapDrop        []string
	CapAdd         []string `json:",omitempty"`
	SecurityOpt    []string
	NanoCPUs       int64 `json:"NanoCpus"`
	Memory         int64
	MemorySwap     int64
	PidsLimit      int64
	DeviceRequests []deviceRequest `json:",omitempty"`
	LogConfig      struct{ Type string }
}

// newContainer returns a container with no privileges, mounts or network, whose
// program must print the greeting and end with its input.
func newContainer(s box.Spec, image, user string, program ...string) container {
	c := container{
		Image: image, Entrypoint: program, Cmd: []string{}, User: user, WorkingDir: "/",
		Labels: s.Labels(), OpenStdin: true, StdinOnce: true,
		HostConfig: hostConfig{
			AutoRemove: true, Init: true, NetworkMode: "none",
			CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			PidsLimit: maxProcesses,
		},
	}
	c.limit(s.CPU, s.MemoryMB)
	c.Healthcheck.Test = []string{"NONE"}
	c.HostConfig.LogConfig.Type = "none"
	if user == rootUser {
		// The part of Docker's default set without which root cannot install a package.
		c.HostConfig.CapAdd = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"}
	}
	return c
}

func (c *container) limit(cpus float64, memoryMB int) {
	h := &c.HostConfig
	h.NanoCPUs, h.Memory = int64(cpus*1e9), int64(memoryMB)<<20
	h.MemorySwap = h.Memory // memory plus swap, so no swap
}
