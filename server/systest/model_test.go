package systest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"

	"github.com/anishathalye/porcupine"

	"github.com/dibs/dibs/server/testenv"
)

// The model is the manual's rules for three owners and three names, written
// without the registry's code. With so few names, none is evicted from cooling.
const players = 3

type slot struct {
	owner int
	state string // "" if free
}

type board [players]slot

type move struct {
	table             int // each table has owners and names of its own
	verb              string
	owner, name, from int
}

func randomMove(random *rand.Rand, table int) move {
	verbs := []string{"claim", "claim", "claim", "hold", "hold", "takeOver", "dropHold", "release", "releaseNow", "erase", "free", "name", "name", "owner"}
	return move{table, verbs[random.IntN(len(verbs))], random.IntN(players), random.IntN(players), random.IntN(players)}
}

func (m move) ownerID(i int) string { return fmt.Sprint("owner-", m.table, "-", i) }
func (m move) nameOf(i int) string  { return fmt.Sprint("name-", m.table, "-", i) }
func (m move) reads() bool          { return m.verb == "name" || m.verb == "owner" }

// send makes the move and describes the reply as apply does, or as "" if it
// leaves the outcome open.
func (m move) send(c testenv.Client) (string, error) {
	owner, name := "/v1/owners/"+m.ownerID(m.owner), m.nameOf(m.name)
	request := map[string][3]string{
		"claim":      {http.MethodPut, owner + "/name", testenv.Bid(name)},
		"takeOver":   {http.MethodPut, owner + "/name", testenv.Bid(name, `"from_hold":"`+m.ownerID(m.from)+`"`)},
		"hold":       {http.MethodPut, owner + "/hold", testenv.Bid(name)},
		"dropHold":   {http.MethodDelete, owner + "/hold"},
		"release":    {http.MethodDelete, owner + "/name"},
		"releaseNow": {http.MethodDelete, owner + "/name?cooldown=0"},
		"erase":      {http.MethodDelete, owner + "?cooldown=0"},
		"free":       {http.MethodDelete, "/v1/names?name=" + name},
		"name":       {http.MethodGet, "/v1/names?name=" + name},
		"owner":      {http.MethodGet, owner},
	}[m.verb]
	reply, err := c.Try(request[0], request[1], request[2])
	switch {
	case err != nil || reply.Status == http.StatusServiceUnavailable:
		return "", err
	case reply.Status == http.StatusOK && m.verb == "name":
		return reply.Field("state") + " " + reply.Field("owner"), nil
	case reply.Status == http.StatusOK && m.verb == "owner":
		return reply.Field("name") + " " + reply.Field("hold.name"), nil
	}
	return strconv.Itoa(reply.Status), nil
}

func (b board) apply(m move) (board, string) {
	change := func(from string, to slot) {
		for i := range b {
			if b[i] == (slot{m.owner, from}) {
				b[i] = to
			}
		}
	}
	find := func(state string) string {
		if i := slices.Index(b[:], slot{m.owner, state}); i >= 0 {
			return m.nameOf(i)
		}
		return ""
	}
	target := b[m.name]
	others := target.state != "" && target.owner != m.owner

	switch m.verb {
	case "claim", "takeOver":
		if others && (m.verb == "claim" || target != slot{m.from, "held"}) {
			return b, "409"
		}
		change("held", slot{})
		change("claimed", slot{m.owner, "cooling"})
		b[m.name] = slot{m.owner, "claimed"}
		return b, "200"
	case "hold":
		if others {
			return b, "409"
		}
		change("held", slot{})
		if b[m.name].state == "" {
			b[m.name] = slot{m.owner, "held"}
		}
		return b, "200"
	case "name":
		if target.state == "" {
			return b, "404"
		}
		return b, target.state + " " + m.ownerID(target.owner)
	case "owner":
		if find("claimed")+find("held")+find("cooling") == "" {
			return b, "404"
		}
		return b, find("claimed") + " " + find("held")
	case "dropHold":
		change("held", slot{})
	case "release":
		change("claimed", slot{m.owner, "cooling"})
	case "releaseNow":
		change("claimed", slot{})
	case "erase":
		for _, state := range []string{"claimed", "held", "cooling"} {
			change(state, slot{})
		}
	case "free":
		b[m.name] = slot{}
	}
	return b, "204"
}

var model = porcupine.Model{
	Init: func() any { return board{} },
	Step: func(state, input, output any) (bool, any) {
		next, reply := state.(board).apply(input.(move))
		return output == "" || output == reply, next
	},
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		tables := map[int][]porcupine.Operation{}
		for _, operation := range history {
			table := operation.Input.(move).table
			tables[table] = append(tables[table], operation)
		}
		return slices.Collect(maps.Values(tables))
	},
}
