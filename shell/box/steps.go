package box

import (
	"context"
	"fmt"
	"strings"

	"gateway/shell"
)

// Step is one command of preparing an environment.
type Step struct {
	Title, Script, Dir string
	Args               []string
}

// Prepare announces and runs steps in r, up to the first that fails.
type Prepare func(ctx context.Context, r shell.Runner, steps ...Step) error

// AsRoot starts a script that needs the function root. Some vendors' images
// start commands as an ordinary user who has sudo.
const AsRoot = `root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }; `

const (
	aptInstall = `root apt-get update && root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --`
	npmInstall = `npm install --global --no-audit --no-fund --no-update-notifier -- "$@"`
)

// PipStep returns the step that installs Python packages.
func (s Spec) PipStep() Step {
	return Step{
		Title: "installing pip packages: " + strings.Join(s.Pip, ", "), Dir: "/", Args: s.Pip,
		Script: `PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --disable-pip-version-check --no-cache-dir -- "$@"`,
	}
}

// NpmStep returns the step that installs Node packages with an npm that is there, as the current user.
func (s Spec) NpmStep() Step {
	return Step{Title: "installing npm packages: " + strings.Join(s.Npm, ", "), Dir: "/", Args: s.Npm, Script: npmInstall}
}

// PackageSteps returns the steps that install the packages in a container or a vendor's sandbox.
func (s Spec) PackageSteps() []Step {
	var steps []Step
	if len(s.Apt) > 0 {
		steps = append(steps, Step{
			Title: "installing apt packages: " + strings.Join(s.Apt, ", "), Dir: "/", Args: s.Apt,
			Script: AsRoot + aptInstall + ` "$@"`,
		})
	}
	if len(s.Pip) > 0 {
		steps = append(steps, s.PipStep())
	}
	if len(s.Npm) > 0 {
		// The default image has no Node, and some vendors' images keep npm's folder for root.
		step := s.NpmStep()
		step.Script = AsRoot + `command -v npm >/dev/null || { ` + aptInstall + ` npm; } || exit; ` +
			`if [ -w "$(npm prefix --global)" ]; then ` + npmInstall + `; else root ` + npmInstall + `; fi`
		steps = append(steps, step)
	}
	return steps
}

// SetupSteps returns the operator's own steps, which follow the packages.
func (s Spec) SetupSteps() []Step {
	var steps []Step
	for i, script := range s.Setup {
		first, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
		steps = append(steps, Step{Title: fmt.Sprintf("setup %d of %d: %s", i+1, len(s.Setup), first), Script: script})
	}
	return steps
}
