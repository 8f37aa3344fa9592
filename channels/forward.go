package channels

// AsForwarded moves the text of m into its quote. Someone else wrote those
// words, so they must not run as the sender's command.
func (m Message) AsForwarded() Message {
	m.Text, m.Quote, m.Addressed = "(forwarded message)", m.Text, false
	return m
}
