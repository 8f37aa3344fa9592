package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gateway/channels/all"
	"gateway/internal/ops/doctor"
)

func init() {
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: setUpGroup,
		Short:   "Try the tokens, the model, the sandbox and all else that the daemon needs",
		Long: `Try all that the daemon depends on, and give a remedy for each failure.
It exits with 1 if any check fails.

It sends no message and changes nothing, so it is safe while the daemon runs.
Each model gets one short request.`,
		Example: "  gateway doctor\n  sudo gateway doctor --json",
		Args:    argsAsInUse,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checks := doctor.Run(cmd.Context(), doctor.Options{Config: configOptions(), NewAdapter: all.Platforms.NewAdapter})
		failures, out := checks.Count(doctor.Failed), cmd.OutOrStdout()
		if !*asJSON {
			checks.Print(out)
			fmt.Fprintf(out, "\n%s, %s.\n", count(failures, "failure"), count(checks.Count(doctor.Warning), "warning"))
		} else if err := printJSON(out, doctorReport{failures == 0, checks}); err != nil {
			return err
		}
		if failures > 0 {
			return exitError{code: 1}
		}
		return nil
	}
	root.AddCommand(cmd)
}

type doctorReport struct {
	Healthy bool          `json:"healthy"`
	Checks  doctor.Checks `json:"checks"`
}
