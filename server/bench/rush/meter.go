package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// usage is CPU time in seconds. It varies far less than a rate does when the
// machine is busy, and shows how much of a rate is the crowd's own cost.
type usage struct{ crowd, proxy, origins, stores float64 }

func (u usage) servers() float64 { return u.proxy + u.origins + u.stores }

func (u usage) since(before usage) usage {
	return usage{u.crowd - before.crowd, u.proxy - before.proxy, u.origins - before.origins, u.stores - before.stores}
}

// A meter reads the usage of processes by their ids.
type meter struct {
	proxy           int
	origins, stores []int

	last map[int]float64 // which stands for a process that has died
}

func (m *meter) read() usage {
	if m.last == nil {
		m.last = map[int]float64{}
	}
	sum := func(pids ...int) (seconds float64) {
		for _, pid := range pids {
			m.last[pid] = max(m.last[pid], familyTime(pid))
			seconds += m.last[pid]
		}
		return seconds
	}
	return usage{crowd: ownTime(os.Getpid()), proxy: sum(m.proxy), origins: sum(m.origins...), stores: sum(m.stores...)}
}

// The fields of /proc/PID/stat that follow the command's name.
const (
	userTicks, systemTicks             = 11, 12
	reapedUserTicks, reapedSystemTicks = 13, 14
)

func ownTime(pid int) float64 { return statTime(pid, userTicks, systemTicks) }

// familyTime includes the children, of which Postgres has one for each session.
func familyTime(pid int) float64 {
	seconds := statTime(pid, userTicks, systemTicks, reapedUserTicks, reapedSystemTicks)
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() // it fails if there are none
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil {
			seconds += ownTime(pid)
		}
	}
	return seconds
}

func statTime(pid int, which ...int) (seconds float64) {
	const ticksPerSecond = 100
	fields := stat(pid)
	for _, i := range which {
		if i < len(fields) {
			ticks, _ := strconv.ParseFloat(fields[i], 64)
			seconds += ticks / ticksPerSecond
		}
	}
	return seconds
}

func stat(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // it may have exited
	return strings.Fields(string(line[strings.LastIndexByte(string(line), ')')+1:]))
}
