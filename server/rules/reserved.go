package rules

import (
	"slices"
	"strings"
)

// builtIn lists names that let their owner pass for the site: its staff, its
// mailboxes (RFC 2142), its hosts and its own pages. A word added here stays
// with whoever has it already.
const builtIn = `
	admin administrator mod moderator official owner root staff superuser sysadmin system
	abuse hostmaster info no-reply noreply postmaster security support webmaster
	api app assets cdn ftp imap localhost mail smtp static status www
	about account billing contact dashboard help legal login logout privacy register settings signin signup terms
	anonymous everyone null undefined`

// ReservedNames returns the built-in reserved names and those of the rules
// file, one for each key.
func (r *Rules) ReservedNames() []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(append(strings.Fields(builtIn), r.reserved...), func(n string) bool {
		key := r.Key(n)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
