// Package logging builds the one logger: readable on a terminal, JSON
// elsewhere, and with every known secret masked.
package logging

import (
	"io"
	"os"
	"strings"
	"unicode"

	"gateway/config/secret"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// New returns a logger that writes entries of the given level and above to out.
func New(out *os.File, level zapcore.Level, mask *secret.Masker) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if term.IsTerminal(int(out.Fd())) {
		format.EncodeTime, format.EncodeLevel = zapcore.TimeEncoderOfLayout("15:04:05"), zapcore.CapitalColorLevelEncoder
		format.ConsoleSeparator = " "
		encoder = zapcore.NewConsoleEncoder(format)
	}
	log := zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(maskedLines{out, mask})), level))
	zap.RedirectStdLog(log) // libraries write there, and may quote a token
	return log
}

// maskedLines relies on zap writing each entry whole.
type maskedLines struct {
	out  io.Writer
	mask *secret.Masker
}

func (m maskedLines) Write(entry []byte) (int, error) {
	_, err := io.WriteString(m.out, strings.Map(harmless, m.mask.Mask(string(entry))))
	return len(entry), err
}

// harmless replaces the characters that steer a terminal and that zap does not escape.
func harmless(r rune) rune {
	if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return unicode.ReplacementChar
	}
	return r
}
