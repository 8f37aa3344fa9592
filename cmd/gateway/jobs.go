package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/web"
)

func init() {
	list := listing(&cobra.Command{
		Use:     "list",
		Short:   "List the commands and jobs that are running, on any replica",
		Example: "  gateway jobs list",
	}, (*web.Client).Jobs, printJobs)

	tail := &cobra.Command{
		Use:     "tail ID",
		Short:   "Show the last lines of a command or a job, or its result",
		Example: "  gateway jobs tail apr-1a2b3c4d",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
			job, err := daemon.Tail(ctx, args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "%s: %s\n", job.RequestID, inert(job.State))
			for line := range strings.Lines(job.Output) {
				fmt.Println(inert(strings.TrimSuffix(line, "\n")))
			}
			return nil
		}),
	}

	stop := &cobra.Command{
		Use:     "stop ID",
		Short:   "End a job, or a command and the task that it belongs to",
		Example: "  gateway jobs stop apr-1a2b3c4d",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
			job, err := daemon.StopJob(ctx, args[0])
			if err == nil {
				fmt.Printf("Stopping %s.\n", job.RequestID)
				printQuoted(os.Stdout, job.Command)
			}
			return err
		}),
	}
	addFamily(runningGroup, "jobs", "List, watch and stop running commands and background jobs", list, tail, stop)
}

func printJobs(w io.Writer, jobs []web.Job) {
	printTable(w, jobs, "Nothing is running.", "ID\tKIND\tAGE\tASKED BY\tWHERE\tCOMMAND", func(job web.Job) []string {
		kind, age := "command", time.Since(time.Unix(int64(job.CreatedAt), 0))
		if job.Background {
			kind = "job"
		}
		return []string{job.RequestID, kind, roughly(age), job.Requester, job.Where, job.Command}
	})
}
