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

// PackageSteps returns the steps that install the packages.
func (s Spec) PackageSteps() []Step {
	var steps []Step
	if len(s.Apt) > 0 {
		steps = append(steps, Step{
			Title: "installing apt packages: " + strings.Join(s.Apt, ", "), Dir: "/", Args: s.Apt,
			Script: AsRoot + `root apt-get update && ` +
				`root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -- "$@"`,
		})
	}
	if len(s.Pip) > 0 {
		steps = append(steps, Step{
			Title: "installing pip packages: " + strings.Join(s.Pip, ", "), Dir: "/", Args: s.Pip,
			Script: `PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --disable-pip-version-check --no-cache-dir -- "$@"`,
		})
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
