package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/dibs/dibs/server/rows"
	"github.com/dibs/dibs/server/transfer"
)

// shownRejects is how many rejects the summary lists.
const shownRejects = 10

// importReport writes the rejects file and the summary.
type importReport struct {
	out   io.Writer
	first []transfer.Reject

	file *outputFile // nil without --rejects
	csv  *rows.CSVWriter
}

func newImportReport(out io.Writer, rejectsPath string) (r *importReport, err error) {
	r = &importReport{out: out}
	if rejectsPath != "" {
		if r.file, err = createOutput(rejectsPath); err != nil {
			return nil, fmt.Errorf("--rejects: %w", err)
		}
		r.csv = rows.NewCSVWriter(r.file, rows.RejectsHeader)
	}
	return r, nil
}

func (r *importReport) reject(reject transfer.Reject) error {
	if len(r.first) < shownRejects {
		r.first = append(r.first, reject)
	}
	if r.file == nil {
		return nil
	}
	return r.csv.Write(reject.Cells()...)
}

func (r *importReport) discard() {
	if r.file != nil {
		r.file.discard()
	}
}

// finish returns errNegative if there were rejects.
func (r *importReport) finish(in *transfer.Import, s transfer.Summary, o transfer.Options, took time.Duration) error {
	if r.file != nil {
		err := r.csv.Flush()
		if err == nil {
			err = r.file.keep()
		}
		if err != nil {
			return fmt.Errorf("--rejects: %w", err)
		}
	}

	var rejected int64
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(s.Rejected)) {
		rejected += s.Rejected[reason]
		reasons = append(reasons, fmt.Sprintf("%d %s", s.Rejected[reason], reason))
	}
	count := func(n int64, what string) {
		if n > 0 || what == "added" {
			fmt.Fprintf(r.out, "%10d %s\n", n, what)
		}
	}
	fmt.Fprintf(r.out, "read %d rows as %s\n", in.Rows, in.Layout)
	count(s.Added, "added")
	count(s.Updated, "updated")
	count(s.Unchanged, "already stored")
	count(s.Spared, "overtaken by a change since the file was made")
	count(s.Lapsed, "expired since the export")
	count(rejected, "rejected: "+strings.Join(reasons, ", "))
	for _, reject := range r.first {
		fmt.Fprintf(r.out, "%11sline %d: %.60q: %s\n", "", reject.Line, reject.Name, strings.TrimSuffix(reject.Reason+": "+reject.ConflictsWith, ": "))
	}
	switch {
	case rejected > 0 && r.file != nil:
		fmt.Fprintf(r.out, "%11sall are listed in %s\n", "", r.file.path)
	case rejected > shownRejects:
		fmt.Fprintf(r.out, "%11s--rejects FILE would list them all\n", "")
	}
	if o.Sync {
		fmt.Fprintf(r.out, "sync took away %d claims that the file lacks, and spared %d made since %s\n",
			s.Removed, s.Kept, o.AsOf.UTC().Format(time.RFC3339))
	}
	if in.Irregular > 0 {
		fmt.Fprintf(r.out, "%d of the names break today's rules, which judge only new names\n", in.Irregular)
	}
	if o.DryRun {
		fmt.Fprintln(r.out, "dry run: nothing was changed")
	} else {
		fmt.Fprintf(r.out, "done in %.1f s; the snapshot is current\n", took.Seconds())
	}
	if rejected > 0 {
		return errNegative
	}
	return nil
}

// newProgress returns a bar that is drawn only on a terminal.
func newProgress(what string, total int64, inBytes bool) *progressbar.ProgressBar {
	if total == 0 {
		total = -1 // unknown
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(what),
		progressbar.OptionShowBytes(inBytes),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
}
