package sim

import (
	"fmt"

	"gateway/config/secret"
)

// Own returns a platform's own settings for a connection, from names and values in turn.
func Own(pairs ...any) map[string]secret.Value {
	own := map[string]secret.Value{}
	for i := 0; i < len(pairs); i += 2 {
		own[fmt.Sprint(pairs[i])] = secret.New(fmt.Sprint(pairs[i+1]))
	}
	return own
}
