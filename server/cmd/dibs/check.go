package main

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/internal/verdict"
	"github.com/dibs/dibs/server/cache"
	"github.com/dibs/dibs/server/registry"
)

func checkCommand(db *database) *cobra.Command {
	return &cobra.Command{
		Use:               "check NAME...",
		Short:             "Say whether names are available",
		Long:              "Prints a line for each name: the name, a tab and its status. Exits with 1 unless all are available.",
		Example:           "  dibs check otter marlo\n  dibs check --db demo.db -- -odd-name",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, names []string) error { return check(cmd, db, names) },
	}
}

func check(cmd *cobra.Command, db *database, names []string) error {
	ctx := cmd.Context()
	if db.missing() {
		cmd.PrintErrf("dibs: there is no database at %s, so this checks a new, empty one\n", db.address)
	}
	s, rules, err := db.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := registry.ReserveByRules(ctx, s, rules, false); err != nil {
		return err
	}
	local, err := cache.New("", s.ID(), slog.Default())
	if err != nil {
		return err
	}
	// With no staleness allowed, every answer comes from the database.
	r, err := registry.New(ctx, registry.Config{Store: s, Cache: local, Rules: rules, Log: slog.Default(), MaxStaleness: 0})
	if err != nil {
		return err
	}

	var result error
	for _, name := range names {
		answer, err := r.Check(ctx, name)
		if err != nil {
			return err
		}
		if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			name = strconv.Quote(name) // or it could forge a line or a column
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s\t%s\n", name, answer.Status)
		if answer.Status != verdict.Available {
			result = errNegative
		}
	}
	return result
}
