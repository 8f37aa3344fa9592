package approval

// ErrCannotAskAgain refuses a press on `Ask again`.
const ErrCannotAskAgain Refusal = "Only a hook's request that has timed out can be asked again, and only once. Look for its newer card."

// CanAskAgain reports whether r's card offers `Ask again`. A person can repeat their own request, and a hook cannot.
func (r *Request) CanAskAgain() bool {
	return r.State == TimedOut && r.Source.From.Via == ViaHook && r.Parent == "" && r.RaisedBy == nil
}
