package approval

// AwaitsOperator reports whether the channel would auto-approve its operator's direct messages,
// but has no operator, and names nobody and nothing else that could decide a request.
func (p Policy) AwaitsOperator() bool {
	ch := p.Channel
	_, why, _ := p.autoApproval(Asker{Person: Person{Via: ViaChat, Direct: true}})
	return why == NoOperator && ch.Platform.Cards && p.Route().Backend == Queue &&
		!ch.Approval.Users.Set && ch.Origin.Of("approval_mode").File == ""
}
