package config

import (
	"strings"
	"testing"
)

func TestAnOrdinarySecretGetsOneWarningWhereItIsSet(t *testing.T) {
	for _, tt := range []struct{ variables, config, value, want string }{
		{"\nDB_PASSWORD=postgres", "sandbox: {env: [DB_PASSWORD]}", "postgres", "gateway.env:2:1: warning: the value of DB_PASSWORD"},
		{"DB_PASS=Summer2024!", "{}", "Summer", "gateway.env:1:1: warning: the value of DB_PASS"},
		{"PIN_TOKEN=123456", "{}", "123456", "the value of PIN_TOKEN"},
		{"SSH_KEY=/srv/keys/deploy", "{}", "/srv/keys", "the value of SSH_KEY"},
		{"DB=postgres://app:password@db/shop", "{}", "password", "gateway.env:1:1: warning: the credential in DB"},
		{"A=changeme", "agent: {api_key: '${A}'}", "changeme", "gateway.yaml:1:18: warning: the value of A"},
		{"", "gateway: {auth_token: letmein}", "letmein", "gateway.yaml:1:23: warning: the value of auth_token"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			isolate(t)
			write(t, EnvFileName, tt.variables)
			write(t, "gateway.yaml", tt.config)
			cfg, findings := Load(Options{})
			if cfg == nil || len(findings) != 1 || !strings.Contains(report(findings), tt.want) {
				t.Fatalf("got:\n%s", report(findings))
			}
			message := findings[0].Message
			equal(t, strings.Contains(message, "commands that hold it are refused"), true)
			equal(t, strings.Contains(message, tt.value), false)
		})
	}
}

func TestOtherValuesGetNoWarning(t *testing.T) {
	isolate(t)
	write(t, EnvFileName, "DB_USER=postgres\nA_KEY=short\nB_KEY=xK9fQ2mZ\nC_KEY=9f86d081884c7d65\nD_KEY=/k9Qz+Lm3xT0aB==\n"+
		"E_KEY=correct-horse-battery\nF_KEY=qhzkwmvbrtxnplsd\nG_KEY=839201748392017")
	write(t, "gateway.yaml", "{}")
	_, findings := Load(Options{})
	equal(t, report(findings), "")
}
