package main

import (
	"fmt"
	"io"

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
Each model gets one short request, and each server runs "true".`,
		Example: "  gateway doctor\n  sudo gateway doctor --json",
		Args:    argsAsInUse,
	}
	output := withOutput(cmd, printDoctorReport)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checks := doctor.Run(cmd.Context(), configOptions(), all.Platforms)
		healthy := checks.Count(doctor.Failed) == 0
		if err := output(doctorReport{healthy, checks}); err != nil || healthy {
			return err
		}
		return exitError{code: 1}
	}
	root.AddCommand(cmd)
}

type doctorReport struct {
	Healthy bool          `json:"healthy"`
	Checks  doctor.Checks `json:"checks"`
}

func printDoctorReport(w io.Writer, r doctorReport) {
	r.Checks.Print(w)
	fmt.Fprintf(w, "\n%s, %s.\n", count(r.Checks.Count(doctor.Failed), "failure"), count(r.Checks.Count(doctor.Warning), "warning"))
}
