package pii

// number finds a social security or card number that begins at text[start].
func number(text string, start int) find {
	if start > 1 && text[start-1] == '.' && isDigit(text[start-2]) { // a fraction
		return find{}
	}
	rest := text[start:]
	switch n := span(rest, isDigit); {
	case n == 3 && isSSN(rest) && (start < 2 || text[start-1] != '-' || !isDigit(text[start-2])):
		return find{start, start + len(ssnShape), ssnMark}
	case n == 4:
		if n = groupedCard(rest); n > 0 {
			return find{start, start + n, cardMark}
		}
	case n <= 16 && endsNumber(rest[n:], '.') && isCard([]byte(rest[:n])): // longer runs are ids far more often than cards
		return find{start, start + n, cardMark}
	}
	return find{}
}

// endsNumber reports whether a number stops before rest, where joiner and a digit would continue it.
func endsNumber(rest string, joiner byte) bool {
	return rest == "" || !isAlnum(rest[0]) && (len(rest) < 2 || rest[0] != joiner || !isDigit(rest[1]))
}

const ssnShape = "000-00-0000"

func isSSN(text string) bool {
	if len(text) < len(ssnShape) {
		return false
	}
	for i := range len(ssnShape) {
		if text[i] != ssnShape[i] && (ssnShape[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return endsNumber(text[len(ssnShape):], '-')
}

// groupedCard returns the length of the longest card number that text begins
// with, in groups of three to six digits. An expiry date or a code may follow it.
func groupedCard(text string) (length int) {
	digits := make([]byte, 0, 24)
	for at := 0; len(digits) < 19; at++ {
		n := span(text[at:], isDigit)
		if n < 3 || n > 6 {
			break
		}
		digits = append(digits, text[at:at+n]...)
		if at += n; endsNumber(text[at:], '.') && isCard(digits) {
			length = at
		}
		if at == len(text) || text[at] != ' ' && text[at] != '-' {
			break
		}
	}
	return length
}

// isCard wants an issuer as well as the check digit, which one number in ten has by chance.
func isCard(digits []byte) bool {
	if len(digits) < 14 || !issued(string(digits[:4]), len(digits)) {
		return false
	}
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

func issued(prefix string, length int) bool {
	in := func(low, high string) bool { return low <= prefix && prefix <= high }
	switch length {
	case 14: // Diners Club
		return in("3000", "3059") || in("3600", "3699") || in("3800", "3999")
	case 15: // American Express
		return in("3400", "3499") || in("3700", "3799")
	case 16: // Mir, Mastercard, JCB, Visa, Maestro, Discover, UnionPay, RuPay
		return in("2200", "2204") || in("2221", "2720") || in("3528", "3589") || in("4000", "6999")
	case 19: // Visa, UnionPay
		return in("4000", "4999") || in("6200", "6299")
	}
	return false
}
