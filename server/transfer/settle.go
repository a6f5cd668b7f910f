package transfer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs/dibs/server/store"
)

// ledger is a store.Preview while an import looks, and a store.Ledger when it
// writes, so that a dry run decides by the same code.
type ledger interface {
	Name(key string) *store.Name
	All(owner string, state store.State) []*store.Name
}

// A settlement is what became of one group.
type settlement struct {
	row     *store.Name
	changed bool
	counts  Summary
	rejects []Reject
}

// settle decides who has a key, and changes l to match.
func (w *writer) settle(g group, l ledger, now store.Time) settlement {
	n := l.Name(g.key)
	before := *n
	s := settlement{row: n}

	// An entry that is stored already stays the winner, wherever it is in the file.
	entries := g.entries
	stored := w.storedEntry(g, n)
	if stored > 0 {
		entries = slices.Concat(entries[stored:stored+1], entries[:stored], entries[stored+1:])
	}
	var winner *entry
	for i := range entries {
		e := &entries[i]
		flagged := e.reserved && reserve(n, e)
		switch {
		case e.state == store.Vacant && flagged:
			s.counts.Added++
		case e.state == store.Vacant:
			s.counts.Unchanged++
		case e.expiresAt != 0 && e.expiresAt <= now:
			s.counts.Lapsed++
		case e.flaw != "" && (i > 0 || stored < 0):
			s.lose(e, e.flaw, e.conflict)
		case winner == nil:
			if w.place(e, l, now, &s) {
				winner = e
			}
		case e.owner != "" && e.owner == winner.owner:
			s.rejects = append(s.rejects, e.reject(duplicate, winner.String()))
		default:
			s.lose(e, collision, winner.String())
		}
	}

	if s.changed = *n != before; s.changed && (winner != nil || !before.Exists()) {
		n.ChangedAt = cmp.Or(cmp.Or(winner, &entries[0]).changedAt, max(n.ChangedAt, w.stamp()))
	}
	return s
}

// storedEntry returns the index of the entry that n stands for, or -1.
func (w *writer) storedEntry(g group, n *store.Name) int {
	best := -1
	for i := range g.entries {
		switch e := &g.entries[i]; {
		case !w.standsFor(n, e):
		case e.owner != "" && e.owner == n.Owner:
			return i
		case e.flaw == "" && (best < 0 || e.name == n.Name && g.entries[best].name != n.Name):
			best = i
		}
	}
	return best
}

// standsFor reports whether n and e, which have one key, are the same account.
// Where an owner is missing, only the spelling can tell Wren from wren.
func (w *writer) standsFor(n *store.Name, e *entry) bool {
	switch {
	case n.State != e.state || n.State == store.Vacant:
		return false
	case n.Owner != "" && e.owner != "":
		return n.Owner == e.owner
	}
	return n.Name == e.name || w.Sync
}

// place gives e its key if it may have it, and reports whether it has it now.
func (w *writer) place(e *entry, l ledger, now store.Time, s *settlement) bool {
	n := s.row
	same, own := w.standsFor(n, e), e.owner != "" && e.owner == n.Owner
	switch {
	case same && (own || e.owner == ""):
		if w.Sync && n.Name != e.name && !w.isNewer(n) {
			n.Name = e.name
			s.counts.Updated++
		} else {
			s.counts.Unchanged++
		}
		return true
	case same, n.State == store.Vacant, own && n.State == store.Held:
	case w.Sync && w.isNewer(n):
		s.counts.Spared++
		return false
	case w.Sync && n.State != store.Held:
	case own:
		s.rejects = append(s.rejects, e.reject(released, describe(n)))
		return false
	default:
		s.lose(e, taken, describe(n))
		return false
	}

	if e.owner != "" && e.state != store.Cooling {
		for _, other := range l.All(e.owner, e.state) {
			switch {
			case !w.Sync:
				s.rejects = append(s.rejects, e.reject(secondName, describe(other)))
				return false
			case w.isNewer(other):
				s.counts.Spared++
				return false
			}
			w.release(other, l, now)
		}
	}
	if n.State == store.Claimed {
		s.counts.Updated++
	} else {
		s.counts.Added++
	}
	n.Name, n.Owner, n.State, n.ExpiresAt = e.name, e.owner, e.state, e.expiresAt
	return true
}

// lose rejects e. The site still has an account of that name, so the key must
// not come free when the winner leaves.
func (s *settlement) lose(e *entry, reason, conflict string) {
	s.rejects = append(s.rejects, e.reject(reason, conflict))
	if e.state == store.Claimed {
		reserve(s.row, e)
	}
}

// reserve reports whether the flag is new.
func reserve(n *store.Name, e *entry) bool {
	if !n.Exists() {
		n.Name = e.name
	}
	was := n.Reserved
	n.Reserved |= store.ByRequest
	return n.Reserved != was
}

func describe(n *store.Name) string {
	if n.Owner == "" {
		return fmt.Sprintf("%s (%s)", n.Name, n.State)
	}
	return fmt.Sprintf("%s (%s, owner %s)", n.Name, n.State, n.Owner)
}
